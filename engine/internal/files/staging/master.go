package staging

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/protocol/mesh"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

// A Task is what the master knows of an accepted attempt.
type Task struct {
	Job    *runfile.Job
	Output string
	// Number and Folder are as in [messages.Start].
	Number, Folder int
	// Folders are those of earlier steps that it needs a copy of.
	Folders []string
}

// A MasterConfig ties staging to the master. The functions are called from several goroutines.
type MasterConfig struct {
	Node *mesh.Node
	// Accepted describes an attempt. It returns [ErrNotAccepted] unless the attempt is the task's current one and is on
	// that worker, and [ErrLater] if the master does not know yet.
	Accepted func(ctx context.Context, worker string, id messages.AttemptID) (Task, error)
	// Peer says how other workers reach a worker.
	Peer func(ctx context.Context, worker string) (messages.Peer, bool)
	// Stall gives a run's result timeout.
	Stall func(api.RunID) time.Duration
	// Received is told of the bytes of merge inputs that come back.
	Received func(run api.RunID, bytes int64)
}

// A Master is the master's side of staging.
type Master struct {
	MasterConfig
	hashing, fetching gate
	receiving         keyLocks[messages.AttemptID]

	mu   sync.Mutex
	runs map[api.RunID]*runState
}

// runState is what the master remembers of one run's files.
type runState struct {
	byPath map[string]*blob
	bySum  map[string]*blob
	// delivered holds each worker's latest deliveries, in case an answer is lost.
	delivered map[string][]messages.AttemptID
}

// NewMaster offers the master's services on its node.
func NewMaster(config MasterConfig) *Master {
	m := &Master{MasterConfig: config, hashing: make(gate, 2), fetching: make(gate, 4), runs: map[api.RunID]*runState{}}
	offer(m.Node, serviceInputs, m.listInputs)
	offer(m.Node, serviceSource, m.pickSource)
	offer(m.Node, serviceDeliver, m.receive)
	offer(m.Node, serviceResume, m.listCheckpoint)
	offerFiles(m.Node, serviceSaved, m.findCheckpointFile)
	offerFiles(m.Node, serviceBlob, m.findBlob)
	return m
}

// with calls use on a run's runState, under the lock.
func (m *Master) with(run api.RunID, use func(*runState)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.runs[run] == nil {
		m.runs[run] = &runState{map[string]*blob{}, map[string]*blob{}, map[string][]messages.AttemptID{}}
	}
	use(m.runs[run])
}

// Forget drops the state of a run that has ended, and deletes its incomplete deliveries.
func (m *Master) Forget(run api.RunID, output string) {
	m.mu.Lock()
	delete(m.runs, run)
	m.mu.Unlock()
	output = outdir.Root(output)
	entries, _ := os.ReadDir(output)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), fmt.Sprintf("%s%d.", incoming, run)) {
			_ = os.RemoveAll(filepath.Join(output, entry.Name()))
		}
	}
}

// List lists a folder inside an attempt's folder, on the worker that runs the attempt.
func (m *Master) List(ctx context.Context, worker string, id messages.AttemptID, path string) ([]api.File, error) {
	request := readRequest{attemptPath: attemptPath{id, path}, List: true}
	s, err := ask[readReply](ctx, m.Node, messages.Peer{ID: worker}, serviceRead, request)
	return s.Files, err
}

// Read reads part of a file in an attempt's folder, on the worker that runs the attempt. offset and limit are as in
// [api.ReadQuery].
func (m *Master) Read(ctx context.Context, worker string, id messages.AttemptID, path string,
	offset int64, limit int) (api.Chunk, error) {
	request := readRequest{attemptPath: attemptPath{id, path}, Offset: offset, Limit: limit}
	s, err := ask[readReply](ctx, m.Node, messages.Peer{ID: worker}, serviceRead, request)
	return s.Chunk, err
}
