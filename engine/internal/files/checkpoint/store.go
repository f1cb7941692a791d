package checkpoint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"drover/engine/internal/files/atomicfile"
	"drover/engine/internal/files/outdir"
)

// A Store guards the checkpoint of one task in a run's output folder. Any host that shares the folder may use it, and
// may be killed at any moment.
type Store struct {
	Output string
	Index  int
}

// An Attempt is about to write in the task's folder.
type Attempt struct {
	// The members of a gang have the same Serial, and each its own Row.
	Serial uint32
	Row    int
	// Folder is as in [outdir.Fence], which must have been called.
	Folder   int
	Patterns Patterns
	Backup   Backup
}

// A Backup is a way to keep the files from which an attempt starts.
type Backup int

// The ways.
const (
	// Copies outlast a program that writes over its files.
	Copies Backup = iota
	// Links suffice where files are only ever replaced.
	Links
	// NoBackup is for a program whose files are whole at every moment.
	NoBackup
)

const version = 1

// A state describes the latest attempt.
type state struct {
	Version  int      `json:"version"`
	Serial   uint32   `json:"serial"`
	Folder   int      `json:"folder"`
	Patterns Patterns `json:"patterns"`
	// Backup names the folder of the backup, while that is in force.
	Backup string `json:"backup"`
	// Unsure lists the rows that have begun, and have not vouched for their files.
	Unsure []int `json:"unsure"`
}

const stateFile, lockFile = "state.json", "lock"

func (s Store) path(name string) string {
	return filepath.Join(s.Output, ".checkpoints", strconv.Itoa(s.Index), name)
}

// Begin puts the last whole checkpoint into the task's folder, and keeps it in force until [Store.Vouch].
func (s Store) Begin(a Attempt) error {
	if _, err := os.Stat(s.Output); err != nil {
		return err
	}
	if err := os.MkdirAll(s.path("."), 0o777); err != nil {
		return err
	}
	return s.locked(func(last state) error {
		switch {
		case last.Version == 0:
		case a.Serial < last.Serial:
			return errors.New("a later attempt has taken over the task's checkpoint")
		case a.Serial == last.Serial:
			last.Unsure = append(last.Unsure, a.Row)
			return s.write(last)
		default:
			if err := s.recover(last, a.Folder); err != nil {
				return fmt.Errorf("cannot restore the task's last whole checkpoint: %w", err)
			}
		}
		next := state{Version: version, Serial: a.Serial, Folder: a.Folder, Patterns: a.Patterns, Unsure: []int{a.Row}}
		if a.Backup != NoBackup {
			next.Backup = fmt.Sprint("before-", a.Serial)
			if err := s.backUp(a, s.path(next.Backup)); err != nil {
				return fmt.Errorf("cannot make a backup of the task's checkpoint: %w", err)
			}
		}
		return s.write(next)
	})
}

// Vouch says that some rows of an attempt have left their files whole. Once all have, those files are the checkpoint.
// With done, the task has succeeded and needs the store no more.
func (s Store) Vouch(serial uint32, rows []int, done bool) error {
	return unlessMissing(s.locked(func(last state) error {
		if last.Version == 0 || last.Serial != serial {
			return nil
		}
		last.Unsure = slices.DeleteFunc(last.Unsure, func(row int) bool { return slices.Contains(rows, row) })
		if len(last.Unsure) > 0 {
			return s.write(last)
		}
		if done {
			// The state goes first, since it must never name a backup that is gone.
			defer os.RemoveAll(s.path("."))
			return os.Remove(s.path(stateFile))
		}
		last.Backup = ""
		s.flush(last.Patterns)
		return s.write(last)
	}))
}

func (s Store) locked(use func(state) error) error {
	unlock, err := atomicfile.LockFile(s.path(lockFile), 0o666)
	if err != nil {
		return err
	}
	defer unlock()
	var last state
	data, err := os.ReadFile(s.path(stateFile))
	if err == nil && (json.Unmarshal(data, &last) != nil || last.Version != version) {
		err = fmt.Errorf("%s is damaged, or from a later drover: delete it to go on from the task's folder as it is",
			s.path(stateFile))
	}
	if err := unlessMissing(err); err != nil {
		return err
	}
	return use(last)
}

// write replaces the state, and then deletes the backups that it does not name.
func (s Store) write(next state) error {
	encode := func(w io.Writer) error { return json.NewEncoder(w).Encode(next) }
	if err := atomicfile.Write(s.path(stateFile), 0o666, encode); err != nil {
		return err
	}
	entries, _ := os.ReadDir(s.path("."))
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != next.Backup {
			_ = os.RemoveAll(s.path(entry.Name()))
		}
	}
	return nil
}

// flush lets the checkpoint outlast a power cut, before its backup is deleted.
func (s Store) flush(patterns Patterns) {
	folder := outdir.Task(s.Output, s.Index)
	files, _ := patterns.List(folder)
	for name, file := range files {
		if !file.Mode.IsRegular() {
			continue
		}
		if f, err := os.Open(filepath.Join(folder, name)); err == nil {
			_ = f.Sync()
			_ = f.Close()
		}
	}
}

func (s Store) backUp(a Attempt, backup string) error {
	folder := outdir.Task(s.Output, s.Index)
	files, err := a.Patterns.List(folder)
	err = cmp.Or(err, os.RemoveAll(backup))
	for _, f := range files {
		if err == nil {
			err = duplicate(f, folder, backup, a.Backup == Links)
		}
	}
	if err != nil {
		_ = os.RemoveAll(backup)
	}
	return err
}

// recover makes the task's folder hold the checkpoint that is in force after the last attempt.
func (s Store) recover(last state, folder int) error {
	switch {
	case last.Backup != "":
		return s.restore(s.path(filepath.Base(last.Backup)), last.Patterns)
	case last.Folder < folder:
		return s.restore(outdir.Lost(s.Output, s.Index, last.Folder), last.Patterns)
	}
	return nil
}

// restore makes the checkpoint's files in the task's folder those of another folder.
func (s Store) restore(source string, patterns Patterns) error {
	folder := outdir.Task(s.Output, s.Index)
	wanted, err := patterns.List(source)
	if err != nil {
		return err
	}
	present, err := patterns.List(folder)
	if err != nil {
		return err
	}
	doubted := maps.Clone(present)
	maps.DeleteFunc(doubted, func(_ string, f File) bool { return wanted.Has(f) })
	if err := s.setAside(doubted); err != nil {
		return err
	}
	// A lost attempt may still be writing in the source. With the older files first, a checkpoint is copied before the
	// trajectory that has grown since.
	older := func(a, b File) int { return cmp.Compare(a.Modified, b.Modified) }
	for _, f := range slices.SortedFunc(maps.Values(wanted), older) {
		if present.Has(f) {
			continue
		}
		if err := unlessMissing(duplicate(f, source, folder, false)); err != nil {
			return err
		}
	}
	return nil
}

// Unfinished is the folder, in the output folder, that holds the files for which a task's attempt did not vouch.
func Unfinished(index int) string { return filepath.Join("unfinished", strconv.Itoa(index)) }

func (s Store) setAside(files Listing) error {
	if len(files) == 0 {
		return nil
	}
	folder := outdir.Task(s.Output, s.Index)
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for name := range files {
		aside := filepath.Join(s.Output, Unfinished(s.Index), name)
		err := errors.Join(os.MkdirAll(filepath.Dir(aside), 0o777), os.Rename(filepath.Join(folder, name), aside))
		if err != nil {
			return err
		}
		if err := Remove(root, name); err != nil {
			return err
		}
	}
	return nil
}

// Forget drops what is kept of the task's checkpoints, so that its next attempt starts from nothing.
func (s Store) Forget() error { return os.RemoveAll(s.path(".")) }
