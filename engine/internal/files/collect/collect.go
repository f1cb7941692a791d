// Package collect gathers the tasks' outputs in one flat folder, under their own names. An entry there is whole or
// absent, and one task's file never replaces another's.
package collect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"drover/engine/internal/files/outdir"
	"drover/engine/internal/files/outputs"
	"drover/engine/runfile"
)

var logName = regexp.MustCompile(`^std(out|err)\b.*\.log\b|^\.`)

// Dir returns the folder in which a job's outputs are gathered, or would be.
func Dir(job *runfile.Job, outputDir string) string {
	if job.Collect != nil && job.Collect.Dir != "" {
		return job.Collect.Dir
	}
	return filepath.Join(outdir.Root(outputDir), "collected")
}

// A Task is one task of a run.
type Task struct {
	Job *runfile.Job
	// Output is the run's folder, and Marker tells the run from all others.
	Output, Marker string
	Index, Count   int
	Block          runfile.Range
	// Replace lets the task's files replace those that an earlier attempt put in the folder.
	Replace bool
}

// A FullError says that the collect folder's disk has no room for a task's files.
type FullError struct {
	Dir string
	// Need is the size of those files.
	Need  int64
	Cause error
}

func (e *FullError) Error() string {
	return fmt.Sprintf("collecting in %s: %v", e.Dir, e.Cause)
}

// Outputs returns what the task has to write.
func (t Task) Outputs() (outputs.Declared, error) {
	out := outdir.Task(t.Output, t.Index)
	paths, patterns, err := t.Job.OutputsAt(runfile.Place{Index: t.Index, Count: t.Count, Out: out, Block: t.Block})
	return outputs.Declared{Paths: paths, Patterns: patterns, Folder: out}, err
}

// Gather collects the files of a task that has succeeded. These are its declared outputs or, if the job declares none,
// everything that the task wrote except its logs and merge inputs. Doing so twice is harmless.
func (t Task) Gather(ctx context.Context) error {
	dir := Dir(t.Job, t.Output)
	entries, err := t.entries()
	if err == nil {
		staging := filepath.Join(dir, fmt.Sprintf(".drover-%.12s-%d", t.Marker, t.Index))
		err = bringIn(ctx, entries, staging, dir, t.Replace)
	}
	for _, full := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS} {
		if errors.Is(err, full) {
			return &FullError{Dir: dir, Need: totalSize(entries), Cause: full}
		}
	}
	if err != nil {
		return fmt.Errorf("collecting its outputs: %w", err)
	}
	return nil
}

// Withdraw removes what [Task.Gather] has put in the folder.
func (t Task) Withdraw() {
	entries, _ := t.entries()
	for _, e := range slices.Backward(entries) {
		// In reverse order, a folder comes after its files. It is removed only if it is empty.
		if path := filepath.Join(Dir(t.Job, t.Output), e.name); e.isAt(path) {
			_ = os.Remove(path)
		}
	}
}

// Gathered reports whether the folder has all of the task's outputs, by their names.
func (t Task) Gathered() bool {
	declared, err := t.Outputs()
	if err != nil || t.Job.Collect == nil {
		return false
	}
	for _, path := range declared.Paths {
		if _, err := os.Stat(filepath.Join(Dir(t.Job, t.Output), filepath.Base(path))); err != nil {
			return false
		}
	}
	return len(declared.Paths) > 0
}

// entries lists what is to be gathered, each folder before what it holds.
func (t Task) entries() (entries []entry, err error) {
	declared, err := t.Outputs()
	if err != nil {
		return nil, err
	}
	if len(declared.Paths) == 0 {
		entries, err = listFolder(nil, declared.Folder, "", logName.MatchString)
		return slices.DeleteFunc(entries, t.isMerged), err
	}
	for i, output := range declared.Paths {
		matches := declared.Find(i)
		if len(matches) == 0 {
			return nil, fmt.Errorf("%s: %w", output, fs.ErrNotExist)
		}
		for _, path := range matches {
			name := filepath.Base(path)
			// A link to a folder is followed only where the user has named it.
			if declared.Pattern(i) == "" {
				if path, err = filepath.EvalSymlinks(path); err != nil {
					return nil, err
				}
			}
			if entries, err = list(entries, path, name); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// isMerged reports whether a merge takes the entry. All tasks have a file of that name, so it could never be collected.
func (t Task) isMerged(e entry) bool {
	return slices.ContainsFunc(t.Job.Merges, func(m runfile.Merge) bool {
		return e.name == m.File || slices.Contains(m.Carry, e.name)
	})
}

// A Sieve applies skip_existing. It finds the tasks whose outputs have been collected already. It also refuses each
// task whose output has the same name as an earlier task's, since that task would wrongly count as done.
type Sieve struct {
	// first holds the first task with each name.
	first map[string]int
	next  int
}

// Sift looks at the job's tasks from the given index on. It returns those that are done, and those that are refused,
// each with the reason.
func (s *Sieve) Sift(job *runfile.Job, output string, from int) (done []int, refused map[int]string) {
	if job.Collect == nil || !job.Collect.SkipExisting {
		return nil, nil
	}
	if s.first == nil {
		s.first = map[string]int{}
	}
	refused = map[int]string{}
	for count := job.Count(); s.next < count; s.next++ {
		t := Task{Job: job, Output: output, Index: s.next, Count: count}
		clash := s.claim(t)
		switch {
		case t.Index < from:
		case clash != "":
			refused[t.Index] = clash
		case t.Gathered():
			done = append(done, t.Index)
		}
	}
	return done, refused
}

func (s *Sieve) claim(t Task) (clash string) {
	declared, _ := t.Outputs()
	for _, path := range declared.Paths {
		name := filepath.Base(path)
		if other, claimed := s.first[name]; claimed && other != t.Index {
			return runfile.CollectClash(other, t.Index, name)
		}
		s.first[name] = t.Index
	}
	return ""
}
