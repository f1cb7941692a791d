package courier

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"drover/engine/internal/merge"
	"drover/engine/internal/mergeplan"
	"drover/engine/internal/mesh"
	"drover/transport"
)

// A request asks a node about an input that it holds.
type request struct {
	Job   Job
	Fold  mergeplan.ID
	Input mergeplan.Input
	Want  want
}

type want int

const (
	// wantPath asks where the input lies.
	wantPath want = iota
	// wantPacked has it packed. Answers that say Packing come until that is done.
	wantPacked
	// wantBytes starts a transfer of what was packed.
	wantBytes
	// wantNoMore says that the transfer is complete.
	wantNoMore
)

type answer struct {
	Packing bool
	Path    string
	Fault   mergeplan.Fault
	Reason  string
}

// A source is another node's input on its way here.
type source struct {
	*Courier
	request
	peer     mesh.Peer
	position int
	// failures counts the tries that failed, each of which changes the route.
	failures int
}

// maxTries is how often a question is asked before its node counts as unreachable.
const maxTries = 4

func (c *Courier) fetch(ctx context.Context, o Order, position int, inbox string) (merge.Input, error) {
	in := o.Fold.Inputs[position]
	s := &source{Courier: c, request: request{Job: o.Job, Fold: o.Fold.ID, Input: in}, peer: mesh.Peer{ID: in.Node}, position: position}
	for _, peer := range o.Peers {
		if peer.ID == in.Node {
			s.peer = peer
		}
	}
	if in.Near {
		a, err := s.ask(ctx, wantPath)
		if err != nil {
			return merge.Input{}, err
		}
		found := merge.Input{Path: a.Path, Task: c.local(o.Job, in).Task}
		// Containers and Slurm jobs on one host may not see each other's files.
		if n, err := size(o.Job, found); err == nil {
			s.count(n)
			return found, nil
		}
	}
	// All holders pack at the same time, however few may send.
	if _, err := s.ask(ctx, wantPacked); err != nil {
		return merge.Input{}, err
	}
	path := filepath.Join(inbox, strconv.Itoa(position))
	err := c.limited(ctx, c.streams, o.Job.Run, "transfer", func() error { return s.transfer(ctx, path) })
	return merge.Input{Path: path, Task: merge.NoTask}, err
}

func (s *source) count(n int64) {
	if s.Received != nil {
		s.Received(s.Job.Run, n)
	}
}

func (s *source) open(ctx context.Context, w want, failures int) (*transport.Stream, error) {
	route := mesh.Direct
	if failures%2 == 1 {
		route = mesh.ViaMaster
	}
	stream, err := s.Node.Open(ctx, mesh.Request{To: s.peer, Service: Service, Route: route, Run: s.Job.Run})
	if err != nil {
		return nil, err
	}
	if err := transport.Write(stream, request{s.Job, s.Fold, s.Input, w}); err != nil {
		stream.Abort()
		return nil, err
	}
	return stream, nil
}

func (s *source) ask(ctx context.Context, w want) (a answer, err error) {
	for range maxTries {
		if a, err = s.askOnce(ctx, w); err == nil && a.Fault != mergeplan.NoFault {
			return a, fault{a.Fault, s.position, errors.New(a.Reason)}
		} else if err == nil || ctx.Err() != nil {
			return a, err
		}
		s.failures++
	}
	return a, s.unreachable(err)
}

func (s *source) askOnce(ctx context.Context, w want) (answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.open(ctx, w, s.failures)
	if err != nil {
		return answer{}, err
	}
	defer stream.Abort()
	heard, result := make(chan struct{}, 1), make(chan error, 1)
	var a answer
	go func() {
		var err error
		for a, err = transport.Read[answer](stream); err == nil && a.Packing; a, err = transport.Read[answer](stream) {
			select {
			case heard <- struct{}{}:
			default:
			}
		}
		result <- err
	}()
	// Ticks are counted, so time in which this process is suspended is not.
	ticker := time.NewTicker(pulse)
	defer ticker.Stop()
	for silence := time.Duration(0); ; {
		select {
		case err := <-result:
			return a, err
		case <-heard:
			silence = 0
		case <-ctx.Done():
			return answer{}, ctx.Err()
		case <-ticker.C:
			if limit := s.Stall(s.Job.Run); limit > 0 && silence >= max(limit, 2*pulse) {
				return answer{}, fmt.Errorf("no answer within the result timeout of %s", limit)
			}
			silence += pulse
		}
	}
}

func (s *source) transfer(ctx context.Context, path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	err = transport.Fetch{
		Open: func(ctx context.Context, failures int) (*transport.Stream, error) {
			return s.open(ctx, wantBytes, s.failures+failures)
		},
		Stall:    func() time.Duration { return s.Stall(s.Job.Run) },
		Received: func(n int) { s.count(int64(n)) },
	}.To(ctx, f)
	if _, local := errors.AsType[*os.PathError](err); local {
		return err
	} else if err != nil {
		return s.unreachable(err)
	}
	// A piece's parcel goes when the piece is dropped; nobody drops a folder.
	if s.Input.Piece == 0 {
		if stream, err := s.open(ctx, wantNoMore, s.failures); err == nil {
			_ = stream.Close()
		}
	}
	return f.Close()
}

func (s *source) unreachable(err error) error {
	return fault{mergeplan.Unreachable, s.position, fmt.Errorf("a result did not arrive from its worker: %w", err)}
}
