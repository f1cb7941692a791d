package master

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/view"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/rpc"
)

// monitor answers the requests that only read.
type monitor struct{ *Master }

const (
	// watchTime is the longest that a client waits for an overview.
	watchTime = 2 * time.Second
	// overviewAge is how long one overview serves all clients, however much changes.
	overviewAge = 25 * time.Millisecond
	// joinTime is how long the local worker is waited for before workers are listed.
	joinTime = 15 * time.Second
)

// overviews serves the long polls of clients. Its fields belong to the loop.
type overviews struct {
	monitor
	latest api.Overview
	made   time.Time
}

// next waits for an overview other than the one with that version.
func (o *overviews) next(ctx context.Context, version uint64) (api.Overview, error) {
	patience, cancel := context.WithTimeout(ctx, watchTime)
	defer cancel()
	reader := o.loop.s.Read
	_ = o.loop.until(patience, func() (bool, error) { return reader.Version() != version, nil })
	for {
		var fresh time.Duration
		latest, err := read(o.loop, func() api.Overview {
			fresh = overviewAge - time.Since(o.made)
			if fresh <= 0 || version == 0 {
				o.latest, o.made = reader.Overview(), time.Now()
				o.noteStuck(o.latest.Runs)
			}
			return o.latest
		})
		if err != nil || latest.Version != version || fresh <= 0 || !poll.Sleep(ctx, fresh) {
			return latest, err
		}
	}
}

// noteStuck shows live runs as paused while the journal cannot be written.
func (m monitor) noteStuck(runs []api.Run) []api.Run {
	err := m.commits.problem()
	for i, r := range runs {
		if err != nil && !r.State.Ended() {
			runs[i].State, runs[i].Reason = api.Paused, err.Error()
		}
	}
	return runs
}

func (m monitor) notices(context.Context, rpc.Nothing) ([]api.Notice, error) {
	return read(m.loop, m.loop.s.Read.Notices)
}

func (m monitor) history(_ context.Context, q api.HistoryQuery) ([]api.Run, error) {
	return read(m.loop, func() []api.Run { return m.noteStuck(m.loop.s.Read.History(q)) })
}

func (m monitor) summary(_ context.Context, id api.RunID) (api.Run, error) {
	run, err := ask(m.loop, func() (api.Run, error) { return m.loop.s.Read.Summary(id) })
	return m.noteStuck([]api.Run{run})[0], err
}

func (m monitor) wait(ctx context.Context, id api.RunID) (api.Run, error) {
	if err := m.loop.until(ctx, func() (bool, error) { return m.loop.s.Read.Ended(id) }); err != nil {
		return api.Run{}, err
	}
	return m.summary(ctx, id)
}

// view returns a run with its tasks, from its archive if need be.
func (m monitor) view(id api.RunID) (*view.Run, error) {
	v, err := ask(m.loop, func() (*view.Run, error) { return m.loop.s.Read.Run(id) })
	if err != nil {
		return nil, err
	}
	v.Summary = m.noteStuck([]api.Run{v.Summary})[0]
	return v, m.store.complete(v)
}

func (m monitor) report(_ context.Context, id api.RunID) (api.Report, error) {
	v, err := m.view(id)
	if err != nil {
		return api.Report{}, err
	}
	return v.Report(), nil
}

func (m monitor) tasks(_ context.Context, q api.TaskQuery) (api.TaskPage, error) {
	v, err := m.view(q.Run)
	if err != nil {
		return api.TaskPage{}, err
	}
	if q.Step != "" && v.Step(q.Step) == nil {
		return api.TaskPage{}, view.NoStep(v.RunRow, q.Step)
	}
	return v.Page(q), nil
}

// awaitWorkers waits, for joinTime at most, until the local worker has joined and a further condition holds.
func (m monitor) awaitWorkers(ctx context.Context, also func() bool) error {
	patience, cancel := context.WithTimeout(ctx, joinTime)
	defer cancel()
	err := m.loop.until(patience, func() (bool, error) {
		joined, err := m.supply.LocalReady()
		return joined && also(), err
	})
	if patience.Err() != nil {
		return nil
	}
	return err
}

func (m monitor) workers(ctx context.Context, caller rpc.Caller) ([]api.Worker, error) {
	if err := m.awaitWorkers(ctx, func() bool { return true }); err != nil {
		return nil, err
	}
	return read(m.loop, func() []api.Worker { return m.loop.s.Read.Workers(caller.Visible) })
}

func (m monitor) listFiles(ctx context.Context, p api.RunPath) ([]api.File, error) {
	run, err := m.summary(ctx, p.Run)
	if err != nil {
		return nil, err
	}
	if files, remote := m.staging.listRemote(ctx, p); remote {
		return files, nil
	}
	return outdir.List(run.Output, p.Path)
}

func (m monitor) readFile(ctx context.Context, q api.ReadQuery) (api.Chunk, error) {
	run, err := m.summary(ctx, q.Run)
	if err != nil {
		return api.Chunk{}, err
	}
	chunk, remote, err := m.staging.readRemote(ctx, q)
	if !remote {
		chunk, err = outdir.Read(run.Output, q)
	}
	if errors.Is(err, fs.ErrNotExist) && isLog(path.Base(q.Path)) {
		return api.Chunk{}, nil
	}
	return chunk, err
}

func isLog(name string) bool { return name == api.StdoutLog || name == api.StderrLog }
