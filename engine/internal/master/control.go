package master

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/config/settings"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/view"
	"drover/engine/internal/protocol/rpc"
	"drover/engine/timeouts"
)

// controls answers the requests that act on runs, workers and GPUs.
type controls struct{ *Master }

func (c controls) run(ctx context.Context, q rpc.ControlRequest) (before api.Run, err error) {
	var v *view.Run
	var gone filesGone
	if q.Action == api.Retry || q.Action == api.Resume {
		v, err = monitor(c).view(q.Run)
		if err == nil && v.Order.Caller == nil && (v.Outcome != api.Succeeded || len(q.Tasks) > 0) {
			gone, err = c.revisit(ctx, v)
		}
		if err != nil {
			return before, err
		}
	}
	s := c.loop.s
	err = c.loop.durably(ctx, func() (err error) {
		before, _ = s.Read.Summary(q.Run)
		if q.Action == api.Retry {
			s.Runs.Unarchive(v.Stored()...)
		}
		err = s.Runs.Control(q.Control, q.Visible)
		if err == nil {
			gone.tell(s)
		}
		return err
	})
	if err != nil || q.Action == api.Delete {
		return before, err
	}
	return monitor(c).summary(ctx, q.Run)
}

// revisit gets a run ready to go on. It reads its panel's timeouts, makes its folder again if that has been removed,
// and finds the tasks whose files are gone.
func (c controls) revisit(ctx context.Context, v *view.Run) (filesGone, error) {
	all := !outdir.Marked(v.Output, v.Order.Marker)
	if all {
		if err := outdir.Reclaim(v.Output, v.Order.Marker, v.RunFile()); err != nil {
			return nil, err
		}
	}
	gone := filesGone{}
	for _, step := range v.WithTasks() {
		gone[step.ID] = scheduler.FilesGone{All: all, Tasks: append(goneTasks(step, all), gatherAgain(ctx, step)...)}
	}
	return gone, cmp.Or(claimSteps(v.Order, v.Output), c.library.reload(v.Panel))
}

// filesGone holds what is missing of a run, or of each of its steps.
type filesGone map[api.RunID]scheduler.FilesGone

func (g filesGone) tell(s *scheduler.Scheduler) {
	for _, id := range slices.Sorted(maps.Keys(g)) {
		s.Runs.Tell(id, g[id])
	}
}

func (c controls) worker(ctx context.Context, q api.WorkerControl) (rpc.Nothing, error) {
	if q.Action == api.GPUOn || q.Action == api.GPUOff || q.Action == api.GPUOffNow {
		return rpc.Nothing{}, c.switchGPU(ctx, q)
	}
	return rpc.Nothing{}, c.loop.durably(ctx, func() error { return c.supply.Control(q) })
}

// switchGPU switches a card off or on. The switch is in the settings, and a fault is in the journal; on clears both.
func (c controls) switchGPU(ctx context.Context, q api.WorkerControl) error {
	s := c.loop.s
	// The local worker, or its driver, may still be starting.
	err := monitor(c).awaitWorkers(ctx, func() bool {
		_, pending := s.Read.Worker(func(w view.Worker) bool { return w.Hello.Local && w.DriverPending })
		return !pending
	})
	if err != nil {
		return err
	}
	cards, err := ask(c.loop, func() ([]record.Card, error) { return s.Cards.Find(q.Worker, q.GPU) })
	if err != nil {
		return err
	}
	err = c.library.editSettings(func(f *settings.File) {
		for _, card := range cards {
			f.GPUsOff = slices.DeleteFunc(f.GPUsOff, func(uuid string) bool { return uuid == card.UUID })
			if q.Action != api.GPUOn {
				f.GPUsOff = append(f.GPUsOff, card.UUID)
			}
		}
	})
	if err != nil || q.Action == api.GPUOff {
		return err
	}
	return c.loop.durably(ctx, func() error {
		if q.Action == api.GPUOn {
			s.Cards.Clear(cards)
		} else {
			s.Cards.Vacate(cards)
		}
		return nil
	})
}

func (c controls) token(_ context.Context, q api.TokenQuery) (string, error) {
	token, err := c.gate.token(q.Replace, true)
	return token.Encode(), err
}

func (c controls) testProfile(ctx context.Context, name string) ([]api.Step, error) {
	limit, err := read(c.loop, func() time.Duration { return c.loop.s.Timeouts.OfAll(timeouts.Launch) })
	if err != nil {
		return nil, err
	}
	return c.supply.Test(ctx, name, limit)
}
