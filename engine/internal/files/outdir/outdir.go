// Package outdir lays out a run's output folder. It never takes a folder that holds another run, and never lets two
// attempts write in one place.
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
	"time"
	"unicode"
)

// The files that drover itself puts in an output folder.
const (
	MarkerFile = ".drover-run"
	RunFile    = "run.toml"
	ReportFile = "report.json"
	PageFile   = "report.html"
)

var errTaken = errors.New("it holds another run")

// Claim makes dir the folder of the run with that marker.
func Claim(dir, marker, runFile string) error {
	if err := claim(dir, marker, runFile); errors.Is(err, errTaken) {
		return fmt.Errorf("%s holds another run, which is never overwritten; choose another output folder", dir)
	} else if err != nil {
		return fmt.Errorf("the output folder cannot be made: %w; choose another", err)
	}
	return nil
}

func claim(dir, marker, runFile string) error {
	if !Marked(dir, marker) {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		for _, name := range []string{RunFile, ReportFile, "tasks", "merged"} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return errTaken
			}
		}
		f, err := os.OpenFile(filepath.Join(dir, MarkerFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return errTaken
		} else if err != nil {
			return err
		}
		_, err = f.WriteString(marker)
		err = errors.Join(err, f.Sync(), f.Close())
		if err != nil {
			_ = os.Remove(f.Name())
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, RunFile), []byte(runFile), 0o666)
}

// ClaimNew claims a new folder in "drover-runs" under base, named for the time and the run.
func ClaimNew(base, name string, now time.Time, marker, runFile string) (string, error) {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slug := []rune(strings.Join(append([]string{now.Format("20060102-150405")}, words...), "-"))
	stem := filepath.Join(base, "drover-runs", string(slug[:min(len(slug), 60)]))
	dir := stem
	for n := 2; ; n++ {
		if err := claim(dir, marker, runFile); err == nil {
			return dir, nil
		} else if !errors.Is(err, errTaken) {
			return "", fmt.Errorf("the output folder cannot be made: %w; choose another with --output", err)
		}
		dir = stem + "-" + strconv.Itoa(n)
	}
}

// Marked reports whether dir is the folder of the run with that marker.
func Marked(dir, marker string) bool {
	data, err := os.ReadFile(filepath.Join(dir, MarkerFile))
	return err == nil && string(data) == marker
}

// HasRoom is false if the disk of a folder is known to have fewer bytes free.
func HasRoom(dir string, bytes int64) bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(dir, &disk) != nil || disk.Blocks == 0 || int64(disk.Bavail)*disk.Bsize >= bytes
}

// Usable reports whether a run's folder exists, can be written, and has some free space.
func Usable(dir, marker string) bool {
	const room = 2 << 20
	if !Marked(dir, marker) || !HasRoom(dir, room) {
		return false
	}
	// Only a write shows a quota, or a file system gone read-only.
	f, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return false
	}
	defer os.Remove(f.Name())
	_, err = f.Write(make([]byte, 64<<10))
	return errors.Join(err, f.Close()) == nil
}

// Reclaim makes a run's folder again after the folder or its marker was removed. Running tasks may have put folders
// there since.
func Reclaim(dir, marker, runFile string) error {
	if old, err := os.ReadFile(filepath.Join(dir, RunFile)); err != nil || string(old) == runFile {
		if _, err := os.Lstat(filepath.Join(dir, MarkerFile)); err != nil {
			// If this fails, claim says why.
			_ = os.WriteFile(filepath.Join(dir, MarkerFile), []byte(marker), 0o666)
		}
	}
	if err := claim(dir, marker, runFile); err != nil {
		return fmt.Errorf("the run's output folder %s cannot be made again: %w", dir, err)
	}
	return nil
}
