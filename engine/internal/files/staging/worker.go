package staging

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/protocol/mesh"
	"drover/engine/internal/protocol/messages"
)

// ScratchVariable names the folder for a worker's copies of inputs and outputs.
const ScratchVariable = "DROVER_SCRATCH"

// A WorkerConfig ties staging to a worker. The functions are called from several goroutines.
type WorkerConfig struct {
	Node *mesh.Node
	// Scratch is a folder that the workers with one host id share.
	Scratch string
	// Folder returns the folder of an attempt that the worker holds.
	Folder func(messages.AttemptID) (string, bool)
	// Stall gives the result timeout.
	Stall func() time.Duration
}

// A Worker is a worker's side of staging.
type Worker struct {
	WorkerConfig
	cache    *cache
	fetching gate
}

// NewWorker offers a worker's services on its node. It touches no file.
func NewWorker(config WorkerConfig) *Worker {
	w := &Worker{WorkerConfig: config, fetching: make(gate, 4)}
	w.cache = &cache{dir: filepath.Join(config.Scratch, "inputs")}
	offer(w.Node, serviceRead, w.read)
	offerFiles(w.Node, serviceFile, w.findOutput)
	offerFiles(w.Node, serviceBlob, w.findBlob)
	return w
}

// locate returns the folder of the attempt that p names. Only the master may ask.
func (w *Worker) locate(from string, p attemptPath) (string, error) {
	folder, held := w.Folder(p.Attempt)
	if from != mesh.Master || !held || !filepath.IsLocal(p.Path) {
		return "", fs.ErrNotExist
	}
	return folder, nil
}

func (w *Worker) read(_ context.Context, from string, l readRequest) (s readReply, err error) {
	folder, err := w.locate(from, l.attemptPath)
	switch {
	case err != nil:
	case l.List:
		s.Files, err = outdir.List(folder, l.Path)
	default:
		query := api.ReadQuery{RunPath: api.RunPath{Path: l.Path}, Offset: l.Offset, Limit: l.Limit}
		s.Chunk, err = outdir.Read(folder, query)
	}
	return s, err
}

func (w *Worker) findOutput(_ context.Context, from string, p attemptPath) (path string, size int64, err error) {
	folder, err := w.locate(from, p)
	return filepath.Join(folder, p.Path), wholeFile, err
}

func (w *Worker) findBlob(ctx context.Context, _ string, id blobID) (path string, size int64, err error) {
	// A fetch of the file may be under way, and is waited for.
	if unlock, err := w.cache.coming.lock(ctx, id.Sum); err == nil {
		unlock()
	}
	if !validSum(id.Sum) || !w.cache.intact(id.Sum) {
		return "", 0, fs.ErrNotExist
	}
	return w.cache.path(id.Sum), wholeFile, nil
}

func validSum(sum string) bool { return len(sum) == 64 && strings.Trim(sum, "0123456789abcdef") == "" }

// Files up to inlineSize travel with the list, up to inlineTotal in all.
const (
	inlineSize  = 64 << 10
	inlineTotal = 1 << 20
)

// Deliver sends the master the files in an attempt's folder, and returns once the master has them. Merge inputs are
// sent only if the run asks for them. A link to a file is sent as that file, and other links are left out. If the
// master is away, Deliver waits for it.
//
// Deliver then deletes the logs. After a success it also deletes the other files that it sent, except merge inputs.
// After a failure those files stay, so that a later attempt can continue from them.
func (b *Workspace) Deliver(ctx context.Context, id messages.AttemptID, folder string, succeeded bool) error {
	d, err := b.pack(id, folder, succeeded)
	if err != nil {
		return fmt.Errorf("cannot send the task's files: %w", err)
	}
	err = persist(ctx, func() error {
		_, err := ask[struct{}](ctx, b.worker.Node, messages.Peer{}, serviceDeliver, d)
		return err
	})
	if err != nil {
		return err
	}
	if succeeded {
		b.mu.Lock()
		delete(b.resumed, folder)
		b.mu.Unlock()
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil
	}
	defer root.Close()
	inputs := mergeInputs(b.job)
	finished := succeeded
	for name := range inputs {
		// A merge input that is a link may point to any of the other files, so those must stay.
		if _, err := root.Readlink(name); err == nil {
			finished = false
		}
	}
	for _, file := range d.Files {
		_, isInput := inputs[file.Path]
		if finished && !file.Mode.IsDir() && !isInput || isLog(b.job, file.Path) {
			_ = root.Remove(file.Path)
		}
	}
	return nil
}

func (b *Workspace) pack(id messages.AttemptID, folder string, succeeded bool) (delivery, error) {
	d := delivery{Attempt: id, Succeeded: succeeded}
	resumed := b.resumptionOf(id, folder)
	inputs := mergeInputs(b.job)
	var inlined int64
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == folder {
			return err
		}
		name, _ := filepath.Rel(folder, path)
		wanted, isInput := inputs[name]
		wanted = wanted || !succeeded && resumed.covers(name)
		info, err := os.Stat(path)
		switch {
		case err != nil || !info.Mode().IsRegular() && !entry.IsDir() || isInput && !wanted:
			return nil
		case len(d.Files) == MaxFiles:
			return fmt.Errorf("it wrote more than %d files; have it pack them in an archive", MaxFiles)
		}
		file := output{Path: name, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime()}
		file.Unchanged = resumed.unchanged(name, info)
		if !info.IsDir() && !file.Unchanged && file.Size <= inlineSize && inlined < inlineTotal {
			file.Data, err = os.ReadFile(path)
			inlined += file.Size
			file.Size = int64(len(file.Data))
		}
		d.Files = append(d.Files, file)
		return err
	})
	resumed.complete(&d)
	if _, gone := os.Stat(folder); gone != nil {
		return d, nil
	}
	return d, err
}
