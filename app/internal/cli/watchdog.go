package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"drover/engine/api"
)

const (
	// A master that has been silent for warnAfter is mentioned, and after
	// giveUpAfter a command that should take a moment fails.
	warnAfter   = 5 * time.Second
	giveUpAfter = 30 * time.Second
	probePause  = time.Second
)

var errSilent = errors.New("the master has not answered for 30s: if it was suspended, resume it; if you end it, the next command takes over its runs")

// guard probes the master until ctx ends, so that no command hangs without a
// word. A slow call to a master that still answers is left alone.
func (c *cli) guard(ctx context.Context, master api.Monitor) {
	warned := false
	for silent := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probePause):
		}
		probe, cancel := context.WithTimeout(ctx, warnAfter-probePause)
		_, err := master.Watch(probe, 0)
		timedOut := err != nil && errors.Is(probe.Err(), context.DeadlineExceeded)
		if cancel(); !timedOut {
			silent = 0
			continue
		}
		if silent += warnAfter; !warned {
			warned = true
			fmt.Fprintln(c.stderr, "drover: the master does not answer; still waiting")
		}
		if silent >= giveUpAfter && !c.patient.Load() {
			c.cancel(errSilent)
		}
	}
}
