package core

import (
	"fmt"
	"net"
	"slices"

	"drover/engine/internal/ledger"
	"drover/engine/internal/mesh"
	"drover/engine/internal/wire"
	"drover/transport"
)

// gang is where a gang's members meet in the current round.
type gang struct {
	addr string
	port int
	// merged is set once the round's results have been passed to the merge.
	merged bool
	// changed is set when a member has ended and the others have not been told.
	changed bool
}

// failures counts what is held against a task's retries: in a gang, every
// member's failures, since all run again for each.
func (r *run) failures(index int, trouble ledger.Trouble) int {
	n := trouble.Failures
	for other := 0; r.job().Gang && other < r.Tasks.Len(); other++ {
		if other != index {
			n += r.Tasks.Get(other).Troubles().Failures
		}
	}
	return n
}

// convene picks the meeting point of a gang that has just been placed.
func (c *Core) convene(r *run) {
	first := c.attemptOf(r, 0).slot.worker
	r.gang = gang{addr: "127.0.0.1", port: first.sparePort}
	first.sparePort++ // until it names another
	if slices.ContainsFunc(r.slots, func(s *slot) bool { return s.worker.Hello.Host != first.Hello.Host }) {
		if at := slices.IndexFunc(first.Hello.Addrs, func(addr string) bool { return !transport.IsLoopback(addr) }); at >= 0 {
			r.gang.addr, _, _ = net.SplitHostPort(first.Hello.Addrs[at])
		} else if slices.ContainsFunc(r.slots, func(s *slot) bool { return s.worker.Hello.Machine != first.Hello.Machine }) {
			r.gang.addr = first.Hello.Machine
		}
	}
	c.tellGang(r)
}

// tellGang sends the members' workers the gang as it stands.
func (c *Core) tellGang(r *run) {
	g := wire.Gang{Run: r.ID, Addr: r.gang.addr, Port: r.gang.port, Members: make([]wire.Member, r.Tasks.Len())}
	sizes := map[string]int{}
	for rank := range g.Members {
		row := r.Tasks.Get(rank)
		p := r.PlaceOf(row)
		g.Members[rank] = wire.Member{Peer: mesh.Peer{ID: p.Worker}, LocalRank: sizes[p.Host], Gone: row.Status != ledger.Active}
		if w := c.byID[p.Worker]; w != nil {
			g.Members[rank].Peer = w.peer()
		}
		sizes[p.Host]++
	}
	for rank := range g.Members {
		g.Members[rank].LocalSize = sizes[r.PlaceOf(r.Tasks.Get(rank)).Host]
	}
	// All are handed out together, so one's serial tells the rounds apart.
	g.Round = r.Tasks.Get(0).Serial
	for _, s := range r.slots {
		mail := c.mail(s.worker)
		mail.Gangs = append(slices.DeleteFunc(mail.Gangs, func(old wire.Gang) bool { return old.Run == r.ID }), g)
	}
}

// memberEnded ends the other members, unless this one succeeded.
func (c *Core) memberEnded(r *run, index int) {
	r.gang.changed = true
	if row := r.Tasks.Get(index); row.Status != ledger.Succeeded {
		for a := range r.attempts() {
			c.stop(a, ledger.StopMove, fmt.Sprintf("task %d of the gang ended: %s", index, row.Troubles().Reason))
		}
	}
}

// settleGang gives the members of a round that is over one fate: all wait for
// the next round, or none does.
func (c *Core) settleGang(r *run) {
	if r.gang.changed {
		r.gang.changed = false
		c.tellGang(r)
	}
	count := r.Tasks.Count
	switch {
	case count(ledger.Active) > 0 || r.uncollected > 0 || count(ledger.Waiting) == r.Tasks.Len():
	case count(ledger.Succeeded) == r.Tasks.Len():
		for index := 0; !r.gang.merged && index < r.Tasks.Len(); index++ {
			c.mergeTask(r, index)
		}
		r.gang.merged = true
	case count(ledger.Waiting) > 0:
		for index := range r.Tasks.Len() {
			switch row := r.Tasks.Get(index); {
			case count(ledger.Failed)+count(ledger.Cancelled) == 0:
				row.Status = ledger.Waiting
				c.set(r, index, row)
			case row.Status == ledger.Waiting && count(ledger.Failed) > 0:
				c.failTask(r, index, row.Troubles().Reason)
			case row.Status == ledger.Waiting:
				c.cancel(r, []int{index})
			}
		}
	}
}
