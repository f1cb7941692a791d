package master

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/staging"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/protocol/messages"
)

// A stagingServer moves files for the workers that do not share the master's disk.
type stagingServer struct {
	*Master
	files *staging.Master
	// served holds the runs whose files it has moved. It belongs to the loop.
	served map[api.RunID]*scope
}

func newStagingServer(m *Master) *stagingServer {
	s, l := &stagingServer{Master: m, served: map[api.RunID]*scope{}}, m.loop
	s.files = staging.NewMaster(staging.MasterConfig{
		Node: m.mesh, Accepted: s.accepted,
		Peer: func(_ context.Context, worker string) (messages.Peer, bool) {
			peer, _ := read(l, func() messages.Peer { return l.s.Read.Peer(worker) })
			return peer, peer.ID != ""
		},
		Stall:    func(run api.RunID) time.Duration { return stallLimit(l, run) },
		Received: func(run api.RunID, bytes int64) { l.post(func() { l.s.Runs.Received(run, bytes) }) },
	})
	return s
}

func (s *stagingServer) accepted(_ context.Context, worker string, id messages.AttemptID) (staging.Task, error) {
	task, err := ask(s.loop, func() (staging.Task, error) {
		switch held := s.loop.s.Read.Holder(id.Run, id.Index, 0); {
		case held.Worker == worker && held.ID == id:
			s.cleanUpAfter(id.Run, held.Output)
			return staging.Task{
				Job: held.Job, Output: held.Output, Number: held.Number, Folder: held.Folder, Folders: inputFolders(held),
			}, nil
		case s.loop.s.Read.Peer(worker).ID == "":
			// A worker that was lost may get its attempts back once it has said Hello.
			return staging.Task{}, staging.ErrLater
		}
		return staging.Task{}, staging.ErrNotAccepted
	})
	if errors.Is(err, errClosed) {
		err = staging.ErrLater
	}
	return task, err
}

// cleanUpAfter has the run's unfinished transfers deleted when the run ends. It is called on the loop.
func (s *stagingServer) cleanUpAfter(run api.RunID, output string) {
	scope := s.work.scope(run)
	if s.served[run] == scope {
		return
	}
	s.served[run] = scope
	s.loop.background(func() {
		<-scope.untilEnd.Done()
		if s.loop.ctx.Err() != nil {
			return // the next master resumes the transfers
		}
		s.files.Forget(run, output)
		s.loop.post(func() {
			if s.served[run] == scope {
				delete(s.served, run)
			}
		})
	})
}

// lookTime is how long a worker may take to show a running task's folder.
const lookTime = 5 * time.Second

// holderOf returns the attempt that is writing at a path, if there is one, and the rest of the path.
func (s *stagingServer) holderOf(p api.RunPath) (held scheduler.Holder, rest string) {
	inTasks, ok := strings.CutPrefix(p.Path, "tasks/")
	inSteps, isStep := strings.CutPrefix(p.Path, "steps/")
	if isStep {
		var name string
		name, inTasks, ok = strings.Cut(inSteps, "/")
		p.Run, _ = read(s.loop, func() api.RunID { return s.loop.s.Read.StepID(p.Run, name) })
	}
	folder, rest, _ := strings.Cut(inTasks, "/")
	if index, err := strconv.Atoi(folder); ok && err == nil {
		held, _ = read(s.loop, func() scheduler.Holder { return s.loop.s.Read.Holder(p.Run, index, rankOf(rest)) })
	}
	return held, cmp.Or(rest, ".")
}

// rankOf returns the member whose logs a path in a task's folder leads to, or 0.
func rankOf(path string) int {
	folder, _, _ := strings.Cut(path, "/")
	number, found := strings.CutPrefix(folder, api.RankDirPrefix)
	rank, err := strconv.Atoi(number)
	if !found || err != nil {
		return 0
	}
	return rank
}

// listRemote and readRemote answer for a task that runs on a worker other than the local one, and otherwise report
// false. That worker is asked even if it shares the folder, because a network file system shows new bytes late.
func (s *stagingServer) listRemote(ctx context.Context, p api.RunPath) (_ []api.File, remote bool) {
	held, rest := s.holderOf(p)
	if !held.Remote {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	files, err := s.files.List(ctx, held.Worker, held.ID, rest)
	return files, err == nil
}

func (s *stagingServer) readRemote(ctx context.Context, q api.ReadQuery) (_ api.Chunk, remote bool, _ error) {
	held, rest := s.holderOf(q.RunPath)
	if !held.Remote {
		return api.Chunk{}, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	chunk, err := s.files.Read(ctx, held.Worker, held.ID, rest, q.Offset, q.Limit)
	// Until the attempt has ended, a log in the output folder is that of an earlier attempt.
	earlier := errors.Is(err, fs.ErrNotExist) && !held.Exited && isLog(rest)
	if earlier {
		now, _ := s.holderOf(q.RunPath)
		earlier = now.ID == held.ID && !now.Exited && held.Number > 1
	}
	return chunk, err == nil || earlier, err
}
