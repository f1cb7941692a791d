package staging

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"drover/engine/internal/files/checkpoint"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/protocol/mesh"
	"drover/engine/internal/protocol/messages"
	"drover/transport"
)

// A resumeRequest asks for the checkpoint from which an attempt goes on.
type resumeRequest struct {
	Attempt  messages.AttemptID
	Patterns checkpoint.Patterns
}

// listCheckpoint keeps the task's last whole checkpoint in force until a delivery replaces it, and lists its files.
func (m *Master) listCheckpoint(ctx context.Context, from string, q resumeRequest) (checkpoint.Listing, error) {
	task, err := m.Accepted(ctx, from, q.Attempt)
	if err != nil {
		return nil, err
	}
	index := task.indexOf(q.Attempt)
	attempt := checkpoint.Attempt{
		Serial: q.Attempt.Serial, Row: q.Attempt.Index, Folder: task.Folder, Patterns: q.Patterns, Backup: checkpoint.Links,
	}
	if task.Job.GangSize > 0 && (task.Job.Checkpoint == nil || !task.Job.Checkpoint.Atomic) {
		attempt.Backup = checkpoint.Copies // another member may share the folder, and write over the files
	}
	if err = outdir.Fence(task.Output, index, task.Folder); err == nil {
		err = checkpoint.Store{Output: task.Output, Index: index}.Begin(attempt)
	}
	if err != nil {
		return nil, blameDisk(task.Output, err)
	}
	folder := outdir.Task(task.Output, index)
	files, err := q.Patterns.List(folder)
	for name, f := range files {
		if f.Mode.IsRegular() {
			continue
		}
		// A link travels as the file that it leads to.
		delete(files, name)
		if info, err := statInside(folder, name); err == nil {
			files[name] = checkpoint.Describe(name, info)
		}
	}
	return files, err
}

// statInside describes a regular file. It follows only the links that stay in the folder.
func statInside(folder, name string) (os.FileInfo, error) {
	folder, _ = filepath.EvalSymlinks(folder)
	target, err := filepath.EvalSymlinks(filepath.Join(folder, name))
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(target)
	if inside, _ := filepath.Rel(folder, target); err == nil && (!filepath.IsLocal(inside) || !info.Mode().IsRegular()) {
		err = fmt.Errorf("%s is no file in the task's folder", name)
	}
	return info, err
}

func (m *Master) findCheckpointFile(ctx context.Context, from string, p attemptPath) (string, int64, error) {
	task, err := m.Accepted(ctx, from, p.Attempt)
	if err != nil {
		return "", 0, err
	}
	folder := outdir.Task(task.Output, task.indexOf(p.Attempt))
	_, err = statInside(folder, p.Path)
	return filepath.Join(folder, p.Path), wholeFile, err
}

// A resumption is what a worker remembers of the checkpoint that it has put in a folder. A gang's members share it.
type resumption struct {
	serial   uint32
	patterns checkpoint.Patterns
	// files are as they were on this disk when the attempt began.
	files checkpoint.Listing
	// whole lists the rows that have vouched for their files.
	whole []int
}

// Resume makes the checkpoint's files in an attempt's folder those of the task's last whole checkpoint, which the
// master has. If the master is away, Resume waits for it.
func (b *Workspace) Resume(ctx context.Context, id messages.AttemptID, folder string, p checkpoint.Patterns) error {
	unlock, err := b.resuming.lock(ctx, folder)
	if err != nil {
		return err
	}
	defer unlock()
	defer os.RemoveAll(b.arrival(id))
	fetched := b.resumptionOf(id, folder) != nil
	failures := 0
	err = persist(ctx, func() error {
		// Every member of a gang asks, since the master waits for each to vouch.
		files, err := ask[checkpoint.Listing](ctx, b.worker.Node, messages.Peer{}, serviceResume, resumeRequest{id, p})
		if err != nil || fetched {
			return err
		}
		err = b.mirror(ctx, id, folder, p, files)
		if errors.Is(err, transport.ErrDeclined) {
			failures++
			if failures == 3 {
				return &refusal{Text: err.Error()}
			}
		}
		return err
	})
	if err != nil || fetched {
		return err
	}
	files, err := p.List(folder)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.resumed[folder] = &resumption{serial: id.Serial, patterns: p, files: files}
	return err
}

// mirror deletes the files that an earlier attempt on this host has left, and fetches those that are missing.
func (b *Workspace) mirror(ctx context.Context, id messages.AttemptID, folder string, p checkpoint.Patterns,
	wanted checkpoint.Listing) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	present, err := p.List(folder)
	for name, f := range present {
		if err == nil && !wanted.Has(f) {
			err = checkpoint.Remove(root, name)
		}
	}
	for _, f := range wanted {
		if err == nil && !present.Has(f) {
			err = b.fetchSaved(ctx, id, folder, f)
		}
	}
	return err
}

func (b *Workspace) fetchSaved(ctx context.Context, id messages.AttemptID, folder string, file checkpoint.File) error {
	if !filepath.IsLocal(file.Path) {
		return &refusal{Text: fmt.Sprintf("%q is not a name inside the task's folder", file.Path)}
	}
	// The partial file outlasts a broken connection, so the next try goes on from it.
	partial, path := filepath.Join(b.arrival(id), file.Path), filepath.Join(folder, file.Path)
	for _, name := range []string{partial, path} {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE, file.Mode.Perm()|0o600)
	if err != nil {
		return err
	}
	open := func(ctx context.Context, _ int) (*transport.Stream, error) {
		return mesh.OpenWith(ctx, b.worker.Node, mesh.Request{Service: serviceSaved}, attemptPath{id, file.Path})
	}
	err = transport.Fetch{Open: open, Stall: b.worker.Stall, Tries: 1}.To(ctx, f)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	err = errors.Join(os.Chtimes(partial, time.Time{}, time.Unix(0, file.Modified)), os.Rename(partial, path))
	if err != nil {
		return &refusal{Text: err.Error()}
	}
	return nil
}

func (b *Workspace) arrival(id messages.AttemptID) string {
	return filepath.Join(b.Output, incoming+id.String())
}

// resumptionOf returns a copy, or nil if the attempt has no checkpoint.
func (b *Workspace) resumptionOf(id messages.AttemptID, folder string) *resumption {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.resumed[folder]; r != nil && r.serial == id.Serial {
		return new(*r)
	}
	return nil
}

// Vouch says that an attempt has left its checkpoint's files whole. They are in force once they are delivered.
func (b *Workspace) Vouch(id messages.AttemptID, folder string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.resumed[folder]; r != nil && r.serial == id.Serial {
		r.whole = append(r.whole, id.Index)
	}
}

// unchanged reports whether the master has a file already. A gang's member on another host may even have replaced it.
func (r *resumption) unchanged(name string, info os.FileInfo) bool {
	return r != nil && r.files.Has(checkpoint.Describe(name, info))
}

func (r *resumption) covers(name string) bool { return r != nil && r.patterns.Cover(name) }

// complete adds to a delivery what the master needs to put the new checkpoint in force.
func (r *resumption) complete(d *delivery) {
	if r == nil {
		return
	}
	d.Whole = r.whole
	listed := map[string]bool{}
	for _, file := range d.Files {
		listed[file.Path] = !file.Mode.IsDir()
	}
	for name := range r.files {
		if !listed[name] {
			d.Removed = append(d.Removed, name)
		}
	}
}
