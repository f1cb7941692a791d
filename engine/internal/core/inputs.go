package core

import (
	"fmt"

	"drover/engine/api"
	"drover/engine/internal/ledger"
	"drover/engine/runfile"
)

// awaited returns a run that must succeed before r starts, if one is left.
func (c *Core) awaited(r *run) *run {
	for _, id := range r.Order.After {
		if first := c.runs[id]; first != nil && first.Outcome != api.Succeeded {
			return first
		}
	}
	return nil
}

// prepare reports whether the run knows its tasks and may start them.
func (c *Core) prepare(r *run) bool {
	if first := c.awaited(r); first != nil {
		if first.Outcome != "" {
			c.abandon(r, api.Failed, fmt.Sprintf("it was to start after run %s, which is %s; retry that one, then this", first.title(), first.Outcome))
		}
		return false
	}
	if r.job().Pending() {
		c.ask(r, ListInputs)
		return false
	}
	if r.Watching {
		c.ask(r, WatchInputs)
	}
	return true
}

// ask issues an effect, unless it is under way.
func (c *Core) ask(r *run, kind EffectKind) {
	if !r.asked[kind] {
		r.asked[kind] = true
		c.effect(Effect{Kind: kind, Run: r.ID})
	}
}

// Listed gives a run the inputs that earlier runs have written.
func (c *Core) Listed(id api.RunID, s Submission, err error) {
	r := c.findLive(id)
	switch {
	case r == nil || r.Verdict != "" || !r.job().Pending():
	case err != nil:
		c.abandon(r, api.Failed, err.Error())
	default:
		c.record(r).Order = s.Order
		c.extend(r, s.Order)
		c.skip(r, s.Done)
	}
}

// Grown adds the tasks of new files to a watching run.
func (c *Core) Grown(id api.RunID, g ledger.Growth, done []int) {
	if r := c.findLive(id); r != nil && r.Watching {
		change := c.record(r)
		change.Growth = append(change.Growth, g)
		c.extend(r, r.Order.Grow(g))
		c.skip(r, done)
	}
}

// WatchEnded lets a watching run end once its tasks have.
func (c *Core) WatchEnded(id api.RunID, err error) {
	if r := c.findLive(id); r != nil && r.Watching {
		c.stopWatching(r)
		if err != nil {
			c.Notify(fmt.Sprintf("Run %s watches for files no longer: %v", r.title(), err))
		}
	}
}

func (c *Core) stopWatching(r *run) {
	if r.Watching {
		r.Watching = false
		c.record(r)
		c.effect(Effect{Kind: StopWatch, Run: r.ID})
	}
}

// cut gives a divisible job its tasks.
func (c *Core) cut(r *run, blocks []runfile.Range) {
	order := *r.Order
	order.Blocks, order.Weights = blocks, blockWeights(blocks)
	c.record(r).Order = &order
	c.extend(r, &order)
}

// extend replaces a run's order with one that has more tasks.
func (c *Core) extend(r *run, order *ledger.Order) {
	had := r.Tasks.Len()
	r.Order, r.recipe, r.shown = order, order.Job.Recipe(), 0
	r.Tasks.Grow(order.Count())
	r.weight[ledger.Waiting] += r.weigh(had, r.Tasks.Len()-had)
	if order.Weights != nil {
		r.reorder()
	}
	c.replan = true
}

func (c *Core) skip(r *run, done []int) {
	skipped := ledger.Task{Status: ledger.Succeeded, Trouble: &ledger.Trouble{Reason: "skipped: its outputs were collected before"}}
	for _, index := range done {
		c.set(r, index, skipped)
	}
}

func (c *Core) collect(r *run, index int) {
	r.uncollected++
	c.effect(Effect{Kind: Collect, Run: r.ID, Index: index})
}

// Collected says that a task's outputs are gathered, or why they cannot be.
func (c *Core) Collected(id api.RunID, index int, err error) {
	r := c.findLive(id)
	if r == nil {
		return
	}
	r.uncollected--
	if row := r.Tasks.Get(index); row.Uncollected {
		row.Uncollected = false
		if c.set(r, index, row); err != nil {
			c.failTask(r, index, err.Error())
		} else if !r.job().Gang {
			c.mergeTask(r, index)
		}
	}
}
