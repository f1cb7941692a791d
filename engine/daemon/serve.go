// Package daemon holds the parts of drover that run as processes of their own:
// a master without a window, a worker, and the helpers that those start.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"drover/engine/home"
	"drover/engine/internal/master"
	"drover/engine/internal/station"
)

// ServeOptions say how a master runs.
type ServeOptions struct {
	Home home.Home
	// Bundled holds the panels that come with drover, as NAME.toml.
	Bundled fs.FS
	// Listen, if set, is the one address on which workers can join.
	Listen        string
	NoLocalWorker bool
	// ExitWhenIdle marks a master that drover started by itself.
	ExitWhenIdle bool
	Log          io.Writer
}

// Serve runs a master until the context ends. Tasks that are running then go
// on, and the next master adopts them.
func Serve(ctx context.Context, o ServeOptions) error {
	config := master.Config{Home: o.Home, Bundled: o.Bundled, Listen: o.Listen, NoLocalWorker: o.NoLocalWorker, Served: !o.ExitWhenIdle, Log: o.Log}
	for {
		m, err := master.Start(config)
		// A master that drover started may be about to exit, or be a passing command's.
		for began := time.Now(); errors.Is(err, station.ErrTaken) && !o.ExitWhenIdle && time.Since(began) < 3*time.Second && ctx.Err() == nil; {
			time.Sleep(20 * time.Millisecond)
			m, err = master.Start(config)
		}
		switch {
		case errors.Is(err, station.ErrTaken) && o.ExitWhenIdle:
			return nil
		case errors.Is(err, station.ErrTaken):
			return fmt.Errorf("a master is already running for %s; use that one, or set DROVER_HOME to another folder", o.Home.Config)
		case err != nil:
			return err
		}
		var idle <-chan struct{}
		if o.ExitWhenIdle {
			idle = m.Idle()
		} else if o.Log != nil {
			_, _ = fmt.Fprintf(o.Log, "The master of %s is listening on %s.\n", o.Home.Config, cmp.Or(strings.Join(m.Addrs(), ", "), "loopback until `drover token` is run"))
		}
		select {
		case <-idle:
		case <-ctx.Done():
		}
		// A run that came in at the last moment is not left behind.
		if busy := m.Close(); !busy || ctx.Err() != nil {
			return nil
		}
	}
}
