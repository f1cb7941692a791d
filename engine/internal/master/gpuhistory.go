package master

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/atomicfile"
	"drover/engine/internal/master/gpuday"
	"drover/engine/internal/poll"
	"drover/transport"
)

// gpuHistory keeps the cards' last day. It is in a file, since a master exits when it is idle. A master that lives for
// only one command never touches that file.
type gpuHistory struct {
	*Master
	mu sync.Mutex
	// day is nil until it is first needed.
	day     *gpuday.Day
	unsaved bool
}

const samplePeriod, savePeriod = 10 * time.Second, 10 * time.Minute

func (h *gpuHistory) path() string { return filepath.Join(h.config.Home.State, "gpu-history") }

// run samples the cards until the master closes.
func (h *gpuHistory) run() {
	defer h.save()
	for saved := time.Now(); poll.Sleep(h.loop.ctx, samplePeriod); {
		_ = h.sample() // it fails only when the master closes
		if time.Since(saved) >= savePeriod {
			saved = time.Now()
			h.save()
		}
	}
}

func (h *gpuHistory) sample() error {
	workers, err := read(h.loop, func() []api.Worker { return h.loop.s.Read.Workers(nil) })
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.day == nil {
		h.day = h.load()
	}
	h.unsaved = h.day.Add(time.Now(), workers) || h.unsaved
	return err
}

// load starts afresh if the file is missing, spoilt or of another version.
func (h *gpuHistory) load() *gpuday.Day {
	var day gpuday.Day
	data, err := os.ReadFile(h.path())
	if errors.Join(err, transport.Unmarshal(data, &day)) != nil || day.Version != gpuday.Version || day.Cards == nil {
		return gpuday.New()
	}
	return &day
}

func (h *gpuHistory) save() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.unsaved {
		return
	}
	h.unsaved = false
	data, err := transport.Marshal(h.day)
	if err == nil {
		err = atomicfile.WritePrivate(h.path(), data)
	}
	if err != nil {
		h.log.Warn("the GPUs' history was not saved", "error", err)
	}
}

func (h *gpuHistory) read(_ context.Context, q api.GPUHistoryQuery) ([]api.GPUHistory, error) {
	err := h.sample()
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.day.History(q.Since), err
}
