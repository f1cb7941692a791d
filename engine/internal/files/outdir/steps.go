package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"drover/engine/api"
)

// A step has an output folder of its own, .steps/NAME, for all that drover keeps there for itself.
// Its tasks' folders are where users look for them, in steps/NAME.
const ownFolders = ".steps"

// Step returns the output folder of a run's step.
func Step(root, name string) string { return filepath.Join(root, ownFolders, name) }

// stepOf returns the name of the step that has this output folder, or "".
func stepOf(dir string) string {
	if filepath.Base(filepath.Dir(dir)) != ownFolders {
		return ""
	}
	return filepath.Base(dir)
}

// Root returns the output folder of the whole run, given that or a step's.
func Root(dir string) string {
	if stepOf(dir) == "" {
		return dir
	}
	return filepath.Dir(filepath.Dir(dir))
}

// TaskInRoot is the path of a task's folder inside [Root].
func TaskInRoot(dir string, index int) string { return api.StepTaskDir(stepOf(dir), index) }

// ClaimStep makes the folders of a step.
func ClaimStep(root, name, marker string) error {
	dir := Step(root, name)
	err := errors.Join(os.MkdirAll(dir, 0o777), os.MkdirAll(filepath.Dir(Task(dir, 0)), 0o777))
	if err == nil && !Marked(dir, marker) {
		err = os.WriteFile(filepath.Join(dir, MarkerFile), []byte(marker), 0o666)
	}
	if err != nil {
		return fmt.Errorf("the folder of step %s cannot be made: %w", name, err)
	}
	return nil
}

// Replaced is the folder, in a run's output folder, that keeps the results which a redo has replaced.
const Replaced = "replaced"

// SetAside moves something in the output folder to the same path under [Replaced], with the first free number added.
// It does nothing if that is missing or is an empty folder.
func SetAside(root, path string) error {
	from := filepath.Join(root, path)
	if _, err := os.Lstat(from); err != nil || syscall.Rmdir(from) == nil {
		return nil
	}
	to, err := freeAside(root, path)
	if err == nil {
		err = os.Rename(from, to)
	}
	return err
}

func freeAside(root, path string) (string, error) {
	stem := filepath.Join(root, Replaced, path)
	for n := 1; ; n++ {
		to := stem + "." + strconv.Itoa(n)
		if _, err := os.Lstat(to); err != nil {
			return to, os.MkdirAll(filepath.Dir(to), 0o777)
		}
	}
}

// SetStepAside is like [SetAside], for all that a step has left.
func SetStepAside(root, name string) error {
	own := Step(root, name)
	for _, path := range []string{filepath.Dir(TaskInRoot(own, 0)), filepath.Join(ownFolders, name, "lost")} {
		if err := SetAside(root, path); err != nil {
			return err
		}
	}
	return os.RemoveAll(own)
}

// CopyAside is like [SetAside], for a folder whose files stay until they are replaced one by one.
func CopyAside(root, path string) error {
	from := filepath.Join(root, path)
	to, err := freeAside(root, path)
	if _, missing := os.Stat(from); err != nil || missing != nil {
		return err
	}
	return filepath.WalkDir(from, func(file string, entry fs.DirEntry, err error) error {
		target := to + file[len(from):]
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(target, 0o777)
		case os.Link(file, target) == nil:
			return nil
		}
		return os.Rename(file, target) // the file system has no links
	})
}
