package master

import (
	"context"

	"drover/engine/api"
)

// ferrying is the master's part in moving files for workers that do not share its disk.
type ferrying struct{}

// openFerry is called before the loop starts.
func (m *Master) openFerry() {}

// listApart and readApart answer for a task whose folder is on a worker's own
// disk, and otherwise report false. They are called off the loop.
func (m *Master) listApart(context.Context, api.RunPath) (_ []api.File, apart bool, _ error) {
	return nil, false, nil
}

func (m *Master) readApart(context.Context, api.ReadQuery) (_ api.Chunk, apart bool, _ error) {
	return api.Chunk{}, false, nil
}
