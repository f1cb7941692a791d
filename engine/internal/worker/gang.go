package worker

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"

	"drover/engine/internal/exchange"
	"drover/engine/internal/mesh"
	"drover/engine/internal/wire"
)

// gangs is the worker's part in collectives. The maps are under the worker's lock.
type gangs struct {
	exchange *exchange.Exchange
	members  map[*attempt]*exchange.Member
	// latest holds one member of each run's latest round.
	latest map[*run]*exchange.Member
}

// lastWord is how long the outcome of a member's last call may take to reach the others.
const lastWord = 5 * time.Second

func (w *worker) openGangs() {
	w.gangs = gangs{exchange.New(w.mesh), map[*attempt]*exchange.Member{}, map[*run]*exchange.Member{}}
}

func (w *worker) closeGangs() {
	if w.gangs.exchange != nil {
		w.gangs.exchange.Close()
	}
}

func (w *worker) forgetGang(r *run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endRound(r)
}

// endRound and convene are called with the lock held.
func (w *worker) endRound(r *run) {
	if m := w.gangs.latest[r]; m != nil {
		m.Abort("the gang has ended")
		delete(w.gangs.latest, r)
	}
}

// convene takes note of a gang's members.
func (w *worker) convene(g wire.Gang) {
	r := w.runs[g.Run]
	if r == nil {
		return
	}
	if r.gang.Round != g.Round {
		w.outbox.sparePort = true
		w.endRound(r)
	}
	r.gang = g
	w.missMembers(r)
}

// missMembers fails a gang's calls if one has gone. Its own worker says so
// sooner, unless that is lost too.
func (w *worker) missMembers(r *run) {
	gone := slices.IndexFunc(r.gang.Members, func(m wire.Member) bool { return m.Gone })
	if m := w.gangs.latest[r]; m != nil && gone >= 0 {
		time.AfterFunc(lastWord, func() { m.Abort(fmt.Sprintf("rank %d has ended or is lost", gone)) })
	}
}

// gangEnv makes an attempt a member, and returns the variables by which it finds the others.
func (w *worker) gangEnv(a *attempt) ([]string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	g := a.run.gang
	if a.ID.Index >= len(g.Members) {
		return nil, errors.New("the master has not said who is in the gang")
	}
	peers := make([]mesh.Peer, len(g.Members))
	for rank, m := range g.Members {
		peers[rank] = m.Peer
	}
	member, err := w.gangs.exchange.Join(exchange.Gang{Run: int(g.Run), Attempt: uint64(g.Round)}, a.ID.Index, peers)
	if err != nil {
		return nil, err
	}
	w.gangs.members[a], w.gangs.latest[a.run] = member, member
	w.missMembers(a.run)
	me := g.Members[a.ID.Index]
	return append([]string{
		"RANK=" + strconv.Itoa(a.ID.Index), "WORLD_SIZE=" + strconv.Itoa(len(g.Members)),
		"LOCAL_RANK=" + strconv.Itoa(me.LocalRank), "LOCAL_WORLD_SIZE=" + strconv.Itoa(me.LocalSize),
		"MASTER_ADDR=" + g.Addr, "MASTER_PORT=" + strconv.Itoa(g.Port),
	}, member.Env()...), nil
}

// leaveGang is called when any attempt has ended.
func (w *worker) leaveGang(a *attempt) {
	if !a.run.Recipe.Gang {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if m := w.gangs.members[a]; m != nil {
		m.Leave()
		delete(w.gangs.members, a)
	}
}

// sparePort finds a free TCP port below the range that the kernel hands out by
// itself, so that it is likely to stay free.
func sparePort() (port int) {
	for range 100 {
		port = 20000 + rand.IntN(10000)
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			_ = l.Close()
			break
		}
	}
	return port
}
