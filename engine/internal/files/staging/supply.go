package staging

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/protocol/messages"
)

// fanOut is how many hosts fetch a common file from one node.
const fanOut = 3

// A blob is a staged file on the master's side.
type blob struct {
	path string
	info fs.FileInfo
	sum  func() (string, error)
	// fetchers lists the workers that have asked for it, in order. The master's lock guards it.
	fetchers []string
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (m *Master) listInputs(ctx context.Context, from string, id messages.AttemptID) ([]input, error) {
	task, err := m.Accepted(ctx, from, id)
	if err != nil {
		return nil, err
	}
	var values []string
	if task.Job.Split == nil {
		values = task.Job.Values(task.indexOf(id))
	}
	paths, err := task.Job.StagePaths(values)
	if err != nil {
		return nil, err
	}
	// A staged folder often contains the output folder, which is skipped.
	output, _ := os.Stat(outdir.Root(task.Output))
	var inputs []input
	for _, path := range append(paths, task.Folders...) {
		err := walk(path, []fs.FileInfo{output}, func(path string, info fs.FileInfo) (err error) {
			if len(inputs) == MaxFiles {
				return fmt.Errorf("a task can stage up to %d files", MaxFiles)
			}
			in := input{Path: path, Mode: info.Mode()}
			if !info.IsDir() {
				in.Size = info.Size()
				in.Sum, err = m.identify(ctx, id.Run, path, info)
			}
			inputs = append(inputs, in)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("cannot stage %s: %w", path, err)
		}
	}
	return inputs, nil
}

// walk visits the files and folders at and below path. It follows links, since data sets are often made of them, but
// does not enter the folders listed in above.
func walk(path string, above []fs.FileInfo, visit func(string, fs.FileInfo) error) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return visit(path, info)
	case !info.IsDir() || slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return nil
	}
	entries, err := os.ReadDir(path)
	if err == nil {
		err = visit(path, info)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		err = walk(filepath.Join(path, entries[i].Name()), append(slices.Clip(above), info), visit)
	}
	return err
}

// identify returns a file's checksum, reading each version of it once per run.
func (m *Master) identify(ctx context.Context, run api.RunID, path string, info fs.FileInfo) (string, error) {
	var b *blob
	m.with(run, func(s *runState) {
		b = s.byPath[path]
		if b == nil || !unchanged(b.info, info) {
			b = &blob{path: path, info: info, sum: sync.OnceValues(func() (string, error) {
				if err := m.hashing.enter(ctx); err != nil {
					return "", ErrLater
				}
				defer m.hashing.leave()
				return checksum(path, info.Size())
			})}
			s.byPath[path] = b
		}
	})
	sum, err := b.sum()
	m.with(run, func(s *runState) {
		if err != nil {
			delete(s.byPath, path)
			return
		}
		if other := s.bySum[sum]; other != nil {
			b.fetchers = other.fetchers
		}
		s.bySum[sum] = b
	})
	return sum, err
}

func checksum(path string, size int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(f, size))
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// pickSource arranges the workers that ask for a file in a tree, in the order of asking, and returns the asker's
// parent. The zero peer is the master.
func (m *Master) pickSource(ctx context.Context, from string, id blobID) (messages.Peer, error) {
	parent := ""
	m.with(id.Run, func(s *runState) {
		if b := s.bySum[id.Sum]; b != nil {
			if !slices.Contains(b.fetchers, from) {
				b.fetchers = append(b.fetchers, from)
			}
			if at := slices.Index(b.fetchers, from); at >= fanOut {
				parent = b.fetchers[at/fanOut-1]
			}
		}
	})
	if parent != "" {
		if peer, there := m.Peer(ctx, parent); there {
			return peer, nil
		}
	}
	return messages.Peer{}, nil
}

func (m *Master) findBlob(_ context.Context, _ string, id blobID) (path string, size int64, err error) {
	var b *blob
	m.with(id.Run, func(s *runState) { b = s.bySum[id.Sum] })
	if b == nil {
		return "", 0, errors.New("no task stages it")
	}
	return b.path, b.info.Size(), nil
}
