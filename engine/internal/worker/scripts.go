package worker

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// scriptHashes remembers the hashes of a run's scripts, so that an attempt costs one stat for each.
type scriptHashes struct {
	mu     sync.Mutex
	byPath map[string]scriptHash
}

type scriptHash struct {
	stamp fileStamp
	sum   string
}

// A fileStamp changes whenever its file does. Unlike the modification time, the change time cannot be set back.
type fileStamp struct {
	inode         uint64
	size, changed int64
}

// hashScripts returns [messages.End.Hashes] for an attempt that is about to start.
func (a *attempt) hashScripts(at site) (sums []string) {
	for _, path := range a.run.Recipe.Scripts {
		sum := ""
		if at.workspace != nil {
			sum = a.run.scripts.of(at.workspace.Root + path)
		}
		if sum == "" { // it is not staged
			sum = a.run.scripts.of(path)
		}
		sums = append(sums, sum)
	}
	return sums
}

// of returns "" for a file that cannot be read.
func (h *scriptHashes) of(path string) string {
	var info syscall.Stat_t
	if syscall.Stat(path, &info) != nil || info.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return ""
	}
	stamp := fileStamp{info.Ino, info.Size, info.Ctim.Nano()}
	h.mu.Lock()
	defer h.mu.Unlock()
	if known := h.byPath[path]; known.stamp == stamp {
		return known.sum
	}
	// A file that has just changed can change again within one tick of its file system's clock.
	const coarsestTick = time.Second
	settled := time.Since(time.Unix(0, stamp.changed)).Abs() > coarsestTick
	sum := hashFile(path)
	if settled && sum != "" {
		if h.byPath == nil {
			h.byPath = map[string]scriptHash{}
		}
		h.byPath[path] = scriptHash{stamp, sum}
	}
	return sum
}

func hashFile(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
