package staging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"drover/engine/internal/protocol/mesh"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
	"drover/transport"
)

// A file of treeSize bytes or more is passed from worker to worker. A smaller one always comes from the master.
const treeSize = 256 << 10

// Stage puts an attempt's inputs under Root, where they stay until release is called. If the master is away, Stage
// waits for it. job is the attempt's revision of the run.
func (b *Workspace) Stage(ctx context.Context, id messages.AttemptID, job *runfile.Job) (release func(), err error) {
	if err := os.MkdirAll(b.Root+job.Dir, 0o700); err != nil {
		return nil, err
	}
	var held []string
	release = func() { b.release(held) }
	if len(job.Stage) == 0 && (job.Step == nil || len(job.Step.Inputs) == 0) {
		return release, nil
	}
	// The whole step is repeated, because a restarted master sends no file until it has listed the inputs again.
	failures := 0
	err = persist(ctx, func() error {
		inputs, err := ask[[]input](ctx, b.worker.Node, messages.Peer{}, serviceInputs, id)
		if err != nil {
			return err
		}
		more, err := b.stageAll(ctx, inputs)
		held = append(held, more...)
		if errors.Is(err, errChanged) || errors.Is(err, transport.ErrDeclined) {
			failures++
			if failures == 3 {
				return &refusal{Text: err.Error()}
			}
		}
		return err
	})
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// stageAll returns the paths that it has placed, and the first failure.
func (b *Workspace) stageAll(ctx context.Context, inputs []input) (held []string, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var (
		mu    sync.Mutex
		all   sync.WaitGroup
		turns = make(gate, cap(b.worker.fetching))
	)
	for _, in := range inputs {
		if turns.enter(ctx) != nil {
			break
		}
		all.Go(func() {
			defer turns.leave()
			path := filepath.Join(b.Root, filepath.Clean("/"+in.Path))
			if err := b.stage(ctx, in, path); err != nil {
				fail(fmt.Errorf("cannot stage %s: %w", in.Path, err))
			} else if !in.Mode.IsDir() {
				mu.Lock()
				defer mu.Unlock()
				held = append(held, path)
			}
		})
	}
	all.Wait()
	return held, context.Cause(ctx)
}

func (b *Workspace) stage(ctx context.Context, in input, path string) error {
	if in.Mode.IsDir() {
		return os.MkdirAll(path, 0o700)
	}
	if !validSum(in.Sum) {
		return &refusal{Text: "the master gave no checksum for it"}
	}
	cache := b.worker.cache
	if err := cache.obtain(ctx, in, func(f *os.File) error { return b.fetch(ctx, in, f) }); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	p := cmp.Or(b.placed[path], &placedFile{})
	if p.sum != in.Sum {
		if err := cache.place(in.Sum, path); err != nil {
			return err
		}
	}
	p.sum = in.Sum
	p.users++
	b.placed[path] = p
	return nil
}

// fetch gets a file from this worker's parent in the file's tree, and any bytes that are still missing from the master.
func (b *Workspace) fetch(ctx context.Context, in input, f *os.File) error {
	w, id := b.worker, blobID{b.run, in.Sum}
	if err := w.fetching.enter(ctx); err != nil {
		return err
	}
	defer w.fetching.leave()
	from := func(peer messages.Peer) error {
		open := func(ctx context.Context, _ int) (*transport.Stream, error) {
			return mesh.OpenWith(ctx, w.Node, mesh.Request{To: peer, Service: serviceBlob}, id)
		}
		return transport.Fetch{Open: open, Stall: w.Stall, Tries: 1}.To(ctx, f)
	}
	if in.Size >= treeSize {
		peer, err := ask[messages.Peer](ctx, w.Node, messages.Peer{}, serviceSource, id)
		if err == nil && peer.ID != mesh.Master && from(peer) == nil {
			return nil
		}
	}
	return from(messages.Peer{})
}

// release unlinks the files that no other attempt is using. The cache may then delete them.
func (b *Workspace) release(paths []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, path := range paths {
		p := b.placed[path]
		p.users--
		if p.users == 0 {
			delete(b.placed, path)
			_ = os.Remove(path)
		}
	}
}
