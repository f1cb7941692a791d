package master

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
)

// A catalog says which runs and workers there are, so that a submission or a connection can be checked
// without asking the loop. It follows the changes that are recorded.
type catalog struct {
	mu    sync.Mutex
	names map[api.RunID]string
	// byKey finds a run by the key of its submission.
	byKey   map[string]api.RunID
	workers map[string]record.Worker
}

func newCatalog(state *record.State) *catalog {
	c := &catalog{names: map[api.RunID]string{}, byKey: map[string]api.RunID{}, workers: maps.Clone(state.Workers)}
	for id, r := range state.Runs {
		if id != messages.WholeRun(id) {
			continue
		}
		c.names[id] = r.Name
		if r.Order != nil {
			c.byKey[r.Order.Marker] = id
		}
	}
	return c
}

func (c *catalog) apply(change *record.Change) {
	if change == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range change.Runs {
		if r.Deleted {
			delete(c.names, r.ID)
			maps.DeleteFunc(c.byKey, func(_ string, id api.RunID) bool { return id == r.ID })
		} else if r.Order != nil && r.ID == messages.WholeRun(r.ID) {
			c.names[r.ID], c.byKey[r.Order.Marker] = r.Run.Name, r.ID
		}
	}
	for _, w := range change.Workers {
		c.workers[w.ID] = w
		if w.Gone {
			delete(c.workers, w.ID)
		}
	}
}

// submitted returns the run that was submitted with a key, or zero.
func (c *catalog) submitted(key string) api.RunID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byKey[key]
}

// find returns the run with that id, or else the latest run with that name, or else zero.
func (c *catalog) find(idOrName string) (latest api.RunID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	number, _ := strconv.Atoi(idOrName)
	if _, exists := c.names[api.RunID(number)]; exists {
		return api.RunID(number)
	}
	for id, name := range c.names {
		if name == idOrName {
			latest = max(latest, id)
		}
	}
	return latest
}

// hasWorker reports whether a worker that has joined, and is not lost, passes a test.
func (c *catalog) hasWorker(test func(record.Worker) bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(c.workers)), test)
}
