package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/files/staging"
	"drover/engine/internal/merge/fold"
	"drover/engine/runfile"
)

// stepInputs gets ready what an attempt takes from earlier steps, and returns [runfile.Place.Inputs].
// The lists stay until the attempt's context ends.
func (a *attempt) stepInputs(at site) (paths []string, err error) {
	step := a.run.Recipe.Step
	if step == nil {
		return nil, nil
	}
	for i, in := range step.Inputs {
		earlier := outdir.Step(at.copies()+outdir.Root(a.run.Output), in.Step)
		folders := make([]string, len(a.Inputs[i]))
		for n, index := range a.Inputs[i] {
			folders[n] = outdir.Task(earlier, index)
		}
		if !in.List {
			paths = append(paths, folders[0])
			continue
		}
		list := filepath.Join(at.root, fmt.Sprintf("%s-%d.%d.list", in.Step, a.ID.Index, a.ID.Serial))
		context.AfterFunc(a.ctx, func() { _ = os.Remove(list) })
		if err := os.WriteFile(list, []byte(strings.Join(append(folders, ""), "\n")), 0o666); err != nil {
			return nil, at.blame(err)
		}
		paths = append(paths, list)
		if i == 0 && len(step.Merges) > 0 {
			if err := a.mergeInputs(at, folders); err != nil {
				return nil, err
			}
		}
	}
	return paths, nil
}

// copies returns where the worker has its copies of the run's files, or "" if it shares them.
func (at site) copies() string {
	if at.workspace == nil {
		return ""
	}
	return at.workspace.Root
}

// blame marks an error of writing in the run's output folder as not the task's fault, if it is not.
func (at site) blame(err error) error {
	if at.workspace == nil && staging.DiskAtFault(at.root, err) {
		return diskError{err}
	}
	return err
}

// mergeInputs fills {{merged}} from the folders of the step before.
func (a *attempt) mergeInputs(at site, folders []string) error {
	step := a.run.Recipe.Step
	if len(folders) == 0 {
		return fmt.Errorf("there is nothing to merge: no task of step %s before it was kept", step.After[0])
	}
	// Each member of a gang merges for itself, since it may be on a host of its own.
	scratch, err := os.MkdirTemp(at.root, "merging")
	if err != nil {
		return at.blame(err)
	}
	defer os.RemoveAll(scratch)
	err = fold.Folders(a.ctx, scratch, step.Merges, folders)
	if bad, is := errors.AsType[*fold.InputError](err); is {
		return fmt.Errorf("task %s cannot be merged: %w", api.TaskName(step.After[0], a.Inputs[0][bad.Input]), bad.Err)
	}
	for _, merge := range step.Merges {
		for _, name := range fold.Files(merge) {
			to := filepath.Join(at.out, runfile.MergedFolder, name)
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(to), 0o777), os.Rename(filepath.Join(scratch, name), to))
		}
	}
	if err != nil {
		return at.blame(fmt.Errorf("merging: %w", err))
	}
	return nil
}
