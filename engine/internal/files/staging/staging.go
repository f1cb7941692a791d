// Package staging moves files for workers that do not share a run's folder. It sends inputs once per host, cached by
// content and passed from worker to worker where many need them, and brings each attempt's files back. It takes a
// task's checkpoint to its next attempt, and lets the master read a running task's folder on any worker.
//
// Transfers are checksummed, and resume where they stopped. A worker gets only the files that its own tasks stage
// or have saved. Whatever names it sends, it can write only in the folder of a task whose current attempt it holds.
package staging

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"drover/engine/api"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/mesh"
	"drover/engine/internal/protocol/messages"
	"drover/transport"
)

// The services. The master offers the first six, and workers the last three. Their names are part of the protocol.
const (
	serviceInputs  = "ferry inputs"  // messages.AttemptID → []input
	serviceSource  = "ferry source"  // blobID → messages.Peer
	serviceDeliver = "ferry deliver" // delivery → nothing
	serviceResume  = "ferry resume"  // resumeRequest → checkpoint.Listing
	serviceSaved   = "ferry saved"   // attemptPath, then a transfer
	serviceBlob    = "ferry blob"    // blobID, then a transfer
	serviceFile    = "ferry file"    // attemptPath, then a transfer
	serviceRead    = "ferry look"    // readRequest → readReply
)

// MaxFiles is the most files and folders that one task can stage or bring back.
const MaxFiles = 200_000

var (
	// ErrNotAccepted means that the master does not count the attempt any more.
	ErrNotAccepted = errors.New("the attempt is no longer this worker's")
	// ErrLater marks a temporary failure, after which the worker tries again.
	ErrLater = errors.New("the transfer broke off")
	// ErrMasterDisk wraps a failure to write in the run's output folder.
	ErrMasterDisk = errors.New("the master cannot write the task's files")
)

// A blobID names a file's content, for a run that stages it.
type blobID struct {
	Run api.RunID
	Sum string
}

// An input is a file or folder to stage. Its path is absolute.
type input struct {
	Path string
	Mode fs.FileMode
	Size int64
	Sum  string
}

// A delivery lists what is in an attempt's folder, each folder before its content.
type delivery struct {
	Attempt messages.AttemptID
	Files   []output
	// Removed lists the checkpoint's files that the attempt has deleted.
	Removed []string `cbor:",omitempty"`
	// Whole lists the rows that vouch for the checkpoint's files, and Succeeded says that the task needs them no more.
	Whole     []int `cbor:",omitempty"`
	Succeeded bool  `cbor:",omitempty"`
}

type output struct {
	Path     string
	Mode     fs.FileMode
	Size     int64
	Modified time.Time
	// Data holds a small file, which saves it a stream of its own.
	Data []byte
	// Unchanged marks a file of the checkpoint that came from the master, and is not sent back.
	Unchanged bool `cbor:",omitempty"`
}

// An attemptPath is a path in an attempt's folder.
type attemptPath struct {
	Attempt messages.AttemptID
	Path    string
}

// A readRequest asks for a folder's entries, or for part of a file.
type readRequest struct {
	attemptPath
	List   bool
	Offset int64
	Limit  int
}

type readReply struct {
	Files []api.File
	Chunk api.Chunk
}

// A reply carries a service's answer or its refusal.
type reply[T any] struct {
	Value   T
	Refusal *refusal
}

// A refusal is an error from the other side. Asking again would not help.
type refusal struct {
	Text                       string
	NotAccepted, Disk, Missing bool
}

func (r *refusal) Error() string { return r.Text }

func (r *refusal) Is(target error) bool {
	return r.NotAccepted && target == ErrNotAccepted ||
		r.Disk && target == ErrMasterDisk ||
		r.Missing && target == fs.ErrNotExist
}

// offer offers a service that gives one answer to one question. answer is told the ID of the node that asks.
func offer[Q, A any](node *mesh.Node, service string, answer func(context.Context, string, Q) (A, error)) {
	node.Handle(service, func(ctx context.Context, from string, s *transport.Stream) {
		question, err := transport.Read[Q](s)
		if err != nil {
			return
		}
		var r reply[A]
		if r.Value, err = answer(ctx, from, question); err != nil {
			if ctx.Err() != nil || errors.Is(err, ErrLater) {
				s.Abort()
				return
			}
			r.Refusal = &refusal{
				Text: err.Error(), NotAccepted: errors.Is(err, ErrNotAccepted),
				Disk: errors.Is(err, ErrMasterDisk), Missing: errors.Is(err, fs.ErrNotExist),
			}
		}
		_ = transport.Write(s, r) // if this fails, the caller asks again
	})
}

// wholeFile, in place of a size, asks for all of a file.
const wholeFile = -1

// offerFiles offers a service that answers a question with the first size bytes of the file that find names. The
// fetching side deals with any failure.
func offerFiles[Q any](node *mesh.Node, service string, find func(context.Context, string, Q) (string, int64, error)) {
	node.Handle(service, func(ctx context.Context, from string, s *transport.Stream) {
		question, err := transport.Read[Q](s)
		if err != nil {
			return
		}
		path, size, err := find(ctx, from, question)
		if err == nil {
			err = sendFile(s, path, size)
		}
		if err != nil {
			_ = transport.Decline(s, err)
		}
	})
}

// sendFile returns an error only if it has sent nothing.
func sendFile(s *transport.Stream, path string, size int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return err
	case size == wholeFile:
		size = info.Size()
	case info.Size() < size:
		return fmt.Errorf("%s has shrunk", path)
	}
	_ = transport.Send(s, f, size)
	return nil
}

// ask puts one question to a service.
func ask[A, Q any](ctx context.Context, node *mesh.Node, to messages.Peer, service string, q Q) (answer A, err error) {
	s, err := mesh.OpenWith(ctx, node, mesh.Request{To: to, Service: service}, q)
	if err != nil {
		return answer, err
	}
	defer s.Abort()
	defer context.AfterFunc(ctx, s.Abort)()
	r, err := transport.Read[reply[A]](s)
	if r.Refusal != nil {
		return answer, r.Refusal
	}
	return r.Value, err
}

// persist repeats a step, with backoff, until it succeeds or fails for good. So it outlasts a broken network or a
// restart of the master.
func persist(ctx context.Context, step func() error) error {
	for failures := 0; ; failures++ {
		err := step()
		_, refused := errors.AsType[*refusal](err)
		_, local := errors.AsType[*fs.PathError](err)
		if err == nil || refused || local || errors.Is(err, transport.ErrTooLong) {
			return err
		}
		if !poll.Sleep(ctx, 100*time.Millisecond<<min(failures, 5)) {
			return context.Cause(ctx)
		}
	}
}

// A gate is a semaphore.
type gate chan struct{}

func (g gate) enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (g gate) leave() { <-g }

// keyLocks holds a lock for each key. It maps each locked key to a channel that unlocking closes.
type keyLocks[K comparable] struct{ locked sync.Map }

func (k *keyLocks[K]) lock(ctx context.Context, key K) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := k.locked.LoadOrStore(key, mine)
		if !taken {
			return func() {
				k.locked.Delete(key)
				close(mine)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
