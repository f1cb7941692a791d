package worker

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"

	"drover/engine/internal/wire"
)

// gangs is the worker's part in collectives.
type gangs struct{}

func (w *worker) openGangs()      {}
func (w *worker) closeGangs()     {}
func (w *worker) forgetGang(*run) {}

// convene takes note of a gang's members. The caller holds the lock.
func (w *worker) convene(g wire.Gang) {
	if r := w.runs[g.Run]; r != nil {
		w.outbox.sparePort = w.outbox.sparePort || r.gang.Round != g.Round
		r.gang = g
	}
}

// gangEnv returns the variables by which a member finds the others.
func (w *worker) gangEnv(a *attempt) ([]string, error) {
	w.mu.Lock()
	g := a.run.gang
	w.mu.Unlock()
	if a.ID.Index >= len(g.Members) {
		return nil, errors.New("the master has not said who is in the gang")
	}
	me := g.Members[a.ID.Index]
	return []string{
		"RANK=" + strconv.Itoa(a.ID.Index), "WORLD_SIZE=" + strconv.Itoa(len(g.Members)),
		"LOCAL_RANK=" + strconv.Itoa(me.LocalRank), "LOCAL_WORLD_SIZE=" + strconv.Itoa(me.LocalSize),
		"MASTER_ADDR=" + g.Addr, "MASTER_PORT=" + strconv.Itoa(g.Port),
	}, nil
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
