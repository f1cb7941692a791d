package staging

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/checkpoint"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/protocol/mesh"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/protocol/ranks"
	"drover/engine/runfile"
	"drover/transport"
)

// incoming is the prefix of the folders, inside the output folder, that hold deliveries until they are complete.
const incoming = ".incoming-"

// mergeInputs maps each merge input in a task's folder to whether the run wants it sent to the master.
func mergeInputs(job *runfile.Job) map[string]bool {
	inputs := map[string]bool{}
	for _, merge := range job.Merges {
		for _, name := range append([]string{merge.File}, merge.Carry...) {
			name = filepath.Clean(name)
			inputs[name] = inputs[name] || merge.BringBack
		}
	}
	return inputs
}

// receive takes an attempt's files, and makes them the task's once all are there.
func (m *Master) receive(ctx context.Context, from string, d delivery) (struct{}, error) {
	if len(d.Files) > MaxFiles {
		return struct{}{}, fmt.Errorf("a task can bring back up to %d files", MaxFiles)
	}
	for _, file := range d.Files {
		if !filepath.IsLocal(file.Path) || filepath.Clean(file.Path) != file.Path || file.Path == "." {
			return struct{}{}, fmt.Errorf("%q is not a name inside the task's folder", file.Path)
		}
	}
	// An earlier try of the same delivery may still be under way.
	release, err := m.receiving.lock(ctx, d.Attempt)
	if err != nil {
		return struct{}{}, err
	}
	defer release()
	task, err := m.Accepted(ctx, from, d.Attempt)
	if err != nil {
		return struct{}{}, err
	}
	repeated := false
	m.with(d.Attempt.Run, func(s *runState) { repeated = slices.Contains(s.delivered[from], d.Attempt) })
	if repeated {
		return struct{}{}, nil
	}
	if err := m.store(ctx, from, task, d); err != nil {
		return struct{}{}, blameDisk(task.Output, err)
	}
	m.with(d.Attempt.Run, func(s *runState) {
		const remembered = 1024
		latest := s.delivered[from]
		s.delivered[from] = append(latest[max(0, len(latest)-remembered):], d.Attempt)
	})
	return struct{}{}, nil
}

func blameDisk(output string, err error) error {
	if !errors.Is(err, ErrNotAccepted) && !errors.Is(err, ErrLater) && DiskAtFault(output, err) {
		return fmt.Errorf("%w: %w", ErrMasterDisk, err)
	}
	return err
}

// DiskAtFault tells trouble with the disk, which the user can mend, from an error that is due to a file's name.
func DiskAtFault(output string, err error) bool {
	_, gone := os.Stat(output)
	causes := []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EIO, syscall.ESTALE}
	return gone != nil || slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

func (m *Master) store(ctx context.Context, from string, task Task, d delivery) error {
	root, err := os.OpenRoot(outdir.Root(task.Output))
	if err != nil {
		return err
	}
	defer root.Close()
	arrival, folder := incoming+d.Attempt.String(), outdir.TaskInRoot(task.Output, task.indexOf(d.Attempt))
	if err := root.MkdirAll(arrival, 0o777); err != nil {
		return err
	}
	d.Files = slices.DeleteFunc(d.Files, func(file output) bool {
		if !file.Unchanged {
			return false
		}
		// In a gang, a member on another host may have deleted it on purpose.
		_, missing := root.Lstat(folder + "/" + file.Path)
		return missing == nil || task.Job.GangSize > 0
	})
	inputs := mergeInputs(task.Job)
	for _, file := range d.Files {
		count := func(int) {}
		if _, isInput := inputs[file.Path]; isInput {
			count = func(n int) { m.Received(d.Attempt.Run, int64(n)) }
		}
		fetch := func(f *os.File) error { return m.fetch(ctx, from, attemptPath{d.Attempt, file.Path}, f, count) }
		if err := storeFile(root, arrival+"/"+file.Path, file, count, fetch); err != nil {
			return err
		}
	}
	// The attempt may have been given up while its files travelled.
	if _, err := m.Accepted(ctx, from, d.Attempt); err != nil {
		return err
	}
	if err := outdir.Fence(task.Output, task.indexOf(d.Attempt), task.Folder); err != nil {
		return err
	}
	if err := root.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for _, log := range task.replacedLogs(d) {
		if err := outdir.RotateLog(root.Lstat, root.Rename, folder+"/"+log, task.Number-1); err != nil {
			return err
		}
	}
	if err := removeAll(root, folder, d.Removed); err != nil {
		return err
	}
	for _, file := range d.Files {
		if file.Mode.IsDir() {
			err = root.MkdirAll(folder+"/"+file.Path, 0o777)
		} else {
			err = root.Rename(arrival+"/"+file.Path, folder+"/"+file.Path)
		}
		if err != nil {
			return err
		}
	}
	if len(d.Whole) > 0 {
		store := checkpoint.Store{Output: task.Output, Index: task.indexOf(d.Attempt)}
		if err := store.Vouch(d.Attempt.Serial, d.Whole, d.Succeeded); err != nil {
			return err
		}
	}
	return root.RemoveAll(arrival)
}

func removeAll(output *os.Root, folder string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	root, err := output.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if err := checkpoint.Remove(root, name); err != nil {
			return err
		}
	}
	return nil
}

func storeFile(root *os.Root, path string, file output, count func(int), fetch func(*os.File) error) error {
	if file.Mode.IsDir() {
		return root.MkdirAll(path, 0o777)
	}
	f, err := root.OpenFile(path, os.O_RDWR|os.O_CREATE, file.Mode.Perm()|0o600)
	if err != nil {
		return err
	}
	if int64(len(file.Data)) == file.Size {
		_, err = f.Write(file.Data)
		count(len(file.Data))
	} else {
		err = fetch(f)
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return root.Chtimes(path, time.Time{}, file.Modified)
}

func (m *Master) fetch(ctx context.Context, from string, source attemptPath, f *os.File, count func(int)) error {
	if err := m.fetching.enter(ctx); err != nil {
		return err
	}
	defer m.fetching.leave()
	err := transport.Fetch{
		Open: func(ctx context.Context, _ int) (*transport.Stream, error) {
			return mesh.OpenWith(ctx, m.Node, mesh.Request{To: messages.Peer{ID: from}, Service: serviceFile}, source)
		},
		// After a failure the worker repeats the delivery. Until then, other transfers get their turn.
		Tries: 1, Received: count, Stall: func() time.Duration { return m.Stall(source.Attempt.Run) },
	}.To(ctx, f)
	if _, local := errors.AsType[*fs.PathError](err); err == nil || local || errors.Is(err, transport.ErrDeclined) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrLater, err)
}

// indexOf returns the index of the task that an attempt belongs to. With gang = N, all members belong to one task.
func (t Task) indexOf(id messages.AttemptID) int {
	if t.Job.GangSize == 0 {
		return id.Index
	}
	return ranks.Of(t.Job, t.Job.Count()).Task(id.Index)
}

// isLog reports whether a path in a task's folder is a log of the latest attempt.
func isLog(job *runfile.Job, path string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	return (name == api.StdoutLog || name == api.StderrLog) && (dir == "." || ranks.IsLogDir(job, dir))
}

// replacedLogs lists the logs in the task's folder that a delivery replaces. With gang = N, the other logs may be those
// of members on other workers.
func (t Task) replacedLogs(d delivery) (logs []string) {
	if t.Job.GangSize == 0 {
		return []string{api.StdoutLog, api.StderrLog}
	}
	for _, file := range d.Files {
		if isLog(t.Job, file.Path) {
			logs = append(logs, file.Path)
		}
	}
	return logs
}
