package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"drover/engine/api"
	"drover/engine/internal/config/shell"
	"drover/engine/internal/foreground"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/protocol/rpc"
	"drover/engine/runfile"
)

// An Exec is a command to run in the foreground, once it has its GPUs.
type Exec struct {
	Argv []string
	// Name is that of its run. Set holds its resources, as in "gpus=2".
	Name string
	Set  []string
	// Waiting, if set, is called once with the reason if the turn has not come after Patience.
	Waiting  func(reason string)
	Patience time.Duration
}

// ErrNotStarted wraps the error for a program that cannot be found or started.
var ErrNotStarted = errors.New("the command cannot be started")

// Exec waits for a turn on this host, and runs a command as a child of this process, with its streams, terminal and
// folder. The context ends only the wait: while the command runs, the process's signals are passed on to it.
// Exec should be the client's first call.
func (c *Client) Exec(ctx context.Context, e Exec) (syscall.WaitStatus, error) {
	if c.options.Host != "" || len(e.Argv) == 0 {
		return 0, &api.UsageError{Message: "exec runs a command on this host: give one, and leave out --attach"}
	}
	command, err := foreground.Prepare(e.Argv)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	caller, err := foreground.Listen()
	if err != nil {
		return 0, err
	}
	defer caller.Close()
	run, err := c.book(ctx, e, caller.Socket)
	if err != nil {
		return 0, err
	}
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	following, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		run, err := c.Wait(following, run.ID)
		stop(cmp.Or(err, fmt.Errorf("run %d %s before its turn: %s", run.ID, run.State, run.Reason)))
	}()
	defer time.AfterFunc(e.Patience, func() {
		if now, err := c.Run(waiting, run.ID); err == nil && now.Started.IsZero() && e.Waiting != nil {
			e.Waiting(now.Reason)
		}
	}).Stop()
	status, err := caller.Run(waiting, command)
	if err != nil {
		if waiting.Err() == nil {
			err = fmt.Errorf("%w: %w", ErrNotStarted, err)
		}
		go func() { _, _ = c.Control(following, api.Control{Run: run.ID, Action: api.Cancel}) }()
	}
	// The cards are free when the next command of a script starts, unless the master is in trouble.
	select {
	case <-ended:
	case <-time.After(3 * time.Second):
	}
	return status, err
}

// book submits the run whose task holds the cards.
func (c *Client) book(ctx context.Context, e Exec, socket string) (api.Run, error) {
	name := cmp.Or(e.Name, filepath.Base(e.Argv[0]))
	text := fmt.Sprintf(`name = %s
command = ["{{drover}}", "internal", "proxy", %q]
progress.format = "drover"
timeouts = { task = "off", stall = "off" }
values.command = %s
`, runfile.Quote(name), socket, runfile.Quote(shell.Join(e.Argv)))
	s, err := c.withOwnEnv(ctx, api.Submission{Source: runfile.Source{Text: text, Dir: "/", Set: e.Set}})
	if err != nil {
		return api.Run{}, err
	}
	caller := &messages.Caller{Socket: socket, PID: os.Getpid()}
	return call(ctx, c, rpc.Submit, rpc.Submission{Submission: s, Key: rand.Text(), Caller: caller})
}
