package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"drover/engine/internal/files/atomicfile"
)

// An attempt whose worker is lost may go on writing, through open files and by path. Moving its folder away takes care
// of the open files. To take care of the paths, an attempt that could be lost reaches its folder through its own link,
// .attempts/INDEX.FOLDER. When the folder is moved to lost/FOLDER/INDEX, the link is pointed there too. FOLDER is the
// number of the task's earlier attempts that were lost.

// Task is the path of a task's folder.
func Task(dir string, index int) string { return filepath.Join(Root(dir), TaskInRoot(dir, index)) }

// Lost is where [Fence] has put the task's folder of that number.
func Lost(dir string, index, folder int) string {
	aside := filepath.Join(dir, "lost", strconv.Itoa(folder), strconv.Itoa(index))
	if _, err := os.Lstat(aside + ".earlier"); err == nil {
		return aside + ".earlier"
	}
	return aside
}

func link(dir string, index, folder int) string {
	return filepath.Join(dir, ".attempts", fmt.Sprintf("%d.%d", index, folder))
}

// Attempt returns a path to the task's folder that [Fence] can take away again.
func Attempt(dir string, index, folder int) (string, error) {
	if err := Fence(dir, index, folder); err != nil {
		return "", err
	}
	l, tasks := link(dir, index, folder), filepath.Dir(Task(dir, index))
	for _, parent := range []string{filepath.Dir(l), tasks} {
		if err := os.Mkdir(parent, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	target, _ := filepath.Rel(filepath.Dir(l), tasks) // both start with dir's root
	if err := os.Symlink(target, l); err != nil && !errors.Is(err, fs.ErrExist) {
		return Task(dir, index), nil // the file system has no links, or is full, which the next write reports
	}
	return filepath.Join(l, strconv.Itoa(index)), nil
}

// RotateLog renames a log such as stdout.log, if it exists, to stdout.N.log, with the first free N from attempt on.
// lstat and rename are those of package os, or of an [os.Root].
func RotateLog(lstat func(string) (fs.FileInfo, error), rename func(from, to string) error,
	path string, attempt int) error {
	if _, err := lstat(path); err != nil {
		return nil
	}
	for n := max(attempt, 1); ; n++ {
		kept := fmt.Sprintf("%s.%d.log", strings.TrimSuffix(path, ".log"), n)
		if _, err := lstat(kept); err != nil {
			return rename(path, kept)
		}
	}
}

// Fence moves aside the folders of a task's attempts with a lower folder number. Doing so twice is harmless.
func Fence(dir string, index, folder int) error {
	if folder > 0 {
		// The members of a gang share a folder, and must not move it at the same time.
		_ = os.Mkdir(filepath.Join(dir, ".attempts"), 0o777)
		if unlock, err := atomicfile.LockFile(filepath.Join(dir, ".attempts", "lock"), 0o666); err == nil {
			defer unlock()
		}
	}
	for old := range folder {
		parent := filepath.Join("lost", strconv.Itoa(old))
		aside := filepath.Join(dir, parent, strconv.Itoa(index))
		if _, err := os.Lstat(aside); err == nil {
			continue
		}
		if _, err := os.Stat(dir); err != nil {
			return err
		}
		l := link(dir, index, old)
		if err := errors.Join(os.MkdirAll(filepath.Dir(aside), 0o777), os.MkdirAll(filepath.Dir(l), 0o777)); err != nil {
			return err
		}
		_ = os.Remove(l + "~")
		if os.Symlink(filepath.Join("..", parent), l+"~") == nil {
			if err := os.Rename(l+"~", l); err != nil {
				return err
			}
		}
		// The lost attempt may have made the target folder again by now. os.Rename would refuse to replace it even if
		// it is empty.
		err := syscall.Rename(Task(dir, index), aside)
		if errors.Is(err, fs.ErrNotExist) {
			err = os.MkdirAll(aside, 0o777)
		} else if errors.Is(err, fs.ErrExist) {
			err = os.Rename(Task(dir, index), aside+".earlier")
		}
		if err != nil {
			return fmt.Errorf("moving a lost attempt's files to %s: %w", aside, err)
		}
	}
	return nil
}
