// Package cli is drover's command line. Every command goes through the same
// client as the window. With --json, standard output holds one JSON value and
// nothing else; standard error holds only errors and warnings.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"drover/engine/api"
	"drover/engine/client"
	"drover/engine/home"
	"drover/engine/runfile"
)

// The exit statuses besides zero.
const (
	statusFailed      = 1
	statusUsage       = 2
	statusInterrupted = 130
)

// A Session is a client that has to be closed.
type Session interface {
	api.Client
	api.Tuner
	api.Pager
	api.GPUHistorian
	Exec(ctx context.Context, e client.Exec) (syscall.WaitStatus, error)
	Notices(ctx context.Context) ([]api.Notice, error)
	Close() error
}

// A Program holds what the command line needs from the rest of the binary.
type Program struct {
	Version string
	// Connect returns a client for the home, or for the master on host.
	Connect func(h home.Home, host string) Session
	// Window shows the window, with a run file open unless file is empty.
	Window func(ctx context.Context, c Session, h home.Home, host, file string) error
}

// A cli is one invocation.
type cli struct {
	Program
	stdin          io.Reader
	stdout, stderr io.Writer
	// json and attach are flags of every command.
	json   bool
	attach string

	home    home.Home
	session Session
	// ctx is the command's context, which cancel ends.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// waitsForRun is set by a command that has no time limit, and so outwaits a master that does not answer.
	waitsForRun atomic.Bool
	// signals delivers the second and later interrupts. The first one ends ctx.
	signals chan os.Signal
	// lastNotice is the time of the latest notice that was printed, or at first the command's start.
	lastNotice time.Time
}

// An exitStatus ends a command with that status, and prints nothing more.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// An interruption is the cause of a context that a signal has ended.
type interruption struct{ signal os.Signal }

func (i interruption) Error() string { return i.signal.String() }

func usagef(format string, args ...any) error {
	return &api.UsageError{Message: fmt.Sprintf(format, args...)}
}

// Main runs the command that args name, and returns its exit status.
func Main(p Program, args []string) int {
	c := &cli{Program: p, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, lastNotice: time.Now()}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	defer c.cancel(nil)
	c.cancelOnSignal()

	root := c.root()
	root.SetArgs(append([]string{}, args...))
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		parsed = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(c.ctx)
	if err != nil && !parsed {
		err = usagef("%v\nSee %s --help.", err, cmd.CommandPath())
	}
	if c.session != nil {
		c.printLastNotices()
		if closeErr := c.session.Close(); closeErr != nil {
			fmt.Fprintln(c.stderr, "drover:", closeErr)
		}
	}
	if s, is := errors.AsType[killedBy](err); is {
		return s.die()
	}
	return c.exit(err)
}

func (c *cli) cancelOnSignal() {
	c.signals = make(chan os.Signal, 2)
	signal.Notify(c.signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(c.signals, syscall.SIGHUP)
	}
	// A closed pipe, as after "| head", must not kill a process that embeds the master.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		select {
		case s := <-c.signals:
			c.cancel(interruption{s})
		case <-c.ctx.Done():
		}
	}()
}

// exit prints the command's error, if the user needs to see it, and returns the exit status.
func (c *cli) exit(err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil || errors.Is(err, syscall.EPIPE) {
		return int(status)
	}
	if errors.Is(context.Cause(c.ctx), errMasterSilent) {
		err = errMasterSilent
	} else if c.ctx.Err() != nil {
		return statusInterrupted
	}
	mistake, inRunFile := errors.AsType[*runfile.Error](err)
	if inRunFile && mistake.File != "" {
		fmt.Fprintln(c.stderr, err)
		return statusUsage
	}
	fmt.Fprintln(c.stderr, "drover:", err)
	if hint := c.otherHostsHint(); hint != "" && strings.HasPrefix(err.Error(), "there is no run ") {
		fmt.Fprintln(c.stderr, "Each host has its own runs.", hint)
	}
	if inRunFile || errors.As(err, new(*api.UsageError)) {
		return statusUsage
	}
	return statusFailed
}

// client returns the client, which connects to the master when it is first used.
func (c *cli) client() Session {
	if c.session == nil {
		c.session = c.Connect(c.home, c.attach)
		go c.watchMaster(c.ctx, c.session)
	}
	return c.session
}

// A runFunc is the body of a command.
type runFunc = func(cmd *cobra.Command, args []string) error

// action wraps the body of a command that needs the home or the client.
func (c *cli) action(body func(ctx context.Context, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) (err error) {
		c.home, err = home.Find()
		if err != nil {
			return err
		}
		return body(cmd.Context(), args)
	}
}
