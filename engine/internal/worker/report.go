package worker

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"drover/engine/internal/protocol/messages"
	"drover/transport"
)

// sendBatches reports to the master until the connection fails or the master stops answering heartbeats. The reader of
// the connection sets heard.
func (c *connection) sendBatches(ctx context.Context, conn *transport.Conn, heard *atomic.Bool) {
	var lastBeat time.Time
	var unanswered time.Duration
	for hello := c.hello(conn); unanswered < maxSilence; hello = nil {
		up := c.batch(hello)
		heartbeat := c.policy.Load().Heartbeat
		if time.Since(lastBeat) >= heartbeat {
			lastBeat = time.Now()
			unanswered += heartbeat
			if heard.Swap(false) {
				unanswered = 0
			}
			up.Beat = make([]byte, 32)
			c.supervisors.trim()
		}
		_ = conn.First.SetWriteDeadline(time.Now().Add(maxSilence))
		if transport.Write(conn.First, up) != nil || !c.outbox.wait(ctx, heartbeat-time.Since(lastBeat)) {
			return
		}
	}
}

// batch empties the outbox. With a hello, it also repeats all that the master may have missed.
func (c *connection) batch(hello *messages.Hello) messages.Up {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	if hello != nil {
		c.outbox.repeat()
		for _, s := range c.table.slots {
			for _, a := range s.queue {
				hello.Held = append(hello.Held, a.held())
			}
			if a := s.queue[0]; a.hasStarted() {
				p := a.progress
				p.Metrics, p.Curves = a.measures.Metrics, a.measures.Curves
				c.outbox.addProgress(p)
			}
		}
	}
	up := c.outbox.take(c.poller.Counters())
	up.Leaving = c.table.isLeaving()
	if hello != nil {
		up.Hello = hello
		up.GPUs = c.gpus.reading
		up.Merge = cmp.Or(up.Merge, &messages.MergeUp{})
		up.Merge.Held = c.merger.node.Held()
		hello.Slots = up.GPUs.Slots
	}
	return up
}

// hello describes the worker. [connection.batch] adds its slots and attempts.
func (c *connection) hello(conn *transport.Conn) *messages.Hello {
	h := &messages.Hello{
		Name: c.config.Name, Host: c.config.Host, Machine: c.machine, CPU: cpuModel(), PID: os.Getpid(),
		Revision: messages.Revision, Local: c.config.Local != nil, Launch: c.config.Launch, Addrs: c.endpoint.Addrs(),
	}
	// A loopback address would lead a worker on another host to itself.
	if !transport.IsLoopback(conn.RemoteAddr().String()) {
		h.Addrs = slices.DeleteFunc(h.Addrs, transport.IsLoopback)
	}
	if !c.config.Deadline.IsZero() {
		h.TimeLeft = max(time.Until(c.config.Deadline), 1)
	}
	return h
}

func cpuModel() string {
	f, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return runtime.GOARCH
	}
	defer f.Close()
	for lines := bufio.NewScanner(io.LimitReader(f, 1024)); lines.Scan(); {
		if name, model, _ := strings.Cut(lines.Text(), ":"); strings.TrimSpace(name) == "model name" {
			return strings.TrimSpace(model)
		}
	}
	return runtime.GOARCH
}
