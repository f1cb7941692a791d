package ferry

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"drover/engine/api"
	"drover/engine/internal/mesh"
	"drover/engine/internal/wire"
	"drover/transport"
)

// ScratchVariable names the folder for a worker's copies of inputs and outputs.
const ScratchVariable = "DROVER_SCRATCH"

// A WorkerConfig ties the ferry to a worker. The functions are called from
// several goroutines.
type WorkerConfig struct {
	Node *mesh.Node
	// Scratch is a folder that the workers with one host id share.
	Scratch string
	// Folder returns the folder of an attempt that the worker holds.
	Folder func(wire.AttemptID) (string, bool)
	// Stall gives the result timeout.
	Stall func() time.Duration
}

// A Worker is a worker's side of the ferry.
type Worker struct {
	WorkerConfig
	cache    *cache
	fetching gate
}

// NewWorker offers a worker's services on its node. It touches no file.
func NewWorker(config WorkerConfig) *Worker {
	w := &Worker{WorkerConfig: config, fetching: make(gate, 4)}
	w.cache = &cache{dir: filepath.Join(config.Scratch, "inputs"), coming: map[string]chan struct{}{}}
	offer(w.Node, serviceLook, w.look)
	w.Node.Handle(serviceFile, w.sendOutput)
	w.Node.Handle(serviceBlob, w.sendBlob)
	return w
}

// locate finds a path in an attempt's folder, for the master alone.
func (w *Worker) locate(from string, p place) (string, error) {
	folder, held := w.Folder(p.Attempt)
	if from != mesh.Master || !held || !filepath.IsLocal(p.Path) {
		return "", fs.ErrNotExist
	}
	return filepath.Join(folder, p.Path), nil
}

func (w *Worker) look(_ context.Context, from string, l look) (sight, error) {
	path, err := w.locate(from, l.place)
	if err != nil {
		return sight{}, err
	}
	// A task may have left a named pipe, which would never open.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return sight{}, err
	}
	defer f.Close()
	if l.List {
		return list(f)
	}
	info, err := f.Stat()
	if err != nil {
		return sight{}, err
	}
	chunk := api.Chunk{Offset: min(l.Offset, info.Size()), Size: info.Size()}
	if l.Offset < 0 {
		chunk.Offset = max(info.Size()+l.Offset, 0)
	}
	if l.Limit <= 0 || l.Limit > api.MaxRead {
		l.Limit = api.MaxRead
	}
	chunk.Data, err = io.ReadAll(io.NewSectionReader(f, chunk.Offset, min(int64(l.Limit), chunk.Size-chunk.Offset)))
	return sight{Chunk: chunk}, err
}

func list(folder *os.File) (s sight, err error) {
	infos, err := folder.Readdir(MaxFiles)
	for _, info := range infos {
		s.Files = append(s.Files, api.File{Name: info.Name(), Size: info.Size(), Dir: info.IsDir(), Modified: info.ModTime()})
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return s, err
}

func (w *Worker) sendOutput(_ context.Context, from string, s *transport.Stream) {
	p, err := transport.Read[place](s)
	if err != nil {
		return
	}
	if path, err := w.locate(from, p); err != nil {
		_ = transport.Decline(s, err)
	} else {
		sendFile(s, path, -1)
	}
}

func (w *Worker) sendBlob(ctx context.Context, _ string, s *transport.Stream) {
	id, err := transport.Read[blobID](s)
	if err != nil {
		return
	}
	if validSum(id.Sum) && w.cache.await(ctx, id.Sum) {
		sendFile(s, w.cache.path(id.Sum), -1)
	} else {
		_ = transport.Decline(s, fs.ErrNotExist)
	}
}

func validSum(sum string) bool { return len(sum) == 64 && strings.Trim(sum, "0123456789abcdef") == "" }
