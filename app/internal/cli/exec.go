package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"drover/engine/client"
)

// The statuses by which a shell says that it could not start a command.
const statusNotRunnable, statusNotFound = 126, 127

func (c *cli) execCommand() *cobra.Command {
	cmd := command("exec [flags] -- COMMAND...", cobra.MinimumNArgs(1), "Wait for a free GPU, and run a command on it")
	cmd.Long = `Wait for a turn on this host, and run a command in the foreground, with your streams, terminal and folder.
The exit status is the command's. drover writes nothing to standard output, and makes no folder.`
	cmd.Example = `  for s in 1 2 3 4; do drover exec -- python train.py --seed $s > $s.log & done; wait`
	var e client.Exec
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.Int("gpus", 1, "give it `N` GPUs (none on a host without any, unless you ask)")
	flags.String("gpu-memory", "", "it needs `SIZE` of a GPU's memory, and may share it")
	flags.StringVar(&e.Name, "name", "", "call it `NAME` in the window")
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		for _, name := range []string{"gpus", "gpu-memory"} {
			if flag := flags.Lookup(name); flag.Changed {
				e.Set = append(e.Set, strings.ReplaceAll(name, "-", "_")+"="+flag.Value.String())
			}
		}
		e.Argv, e.Patience = args, time.Minute
		e.Waiting = func(reason string) { fmt.Fprintln(c.stderr, printable("drover: waiting: "+reason)) }
		if term.IsTerminal(syscall.Stderr) {
			e.Patience = time.Second
		}
		// This is not c.session, whose notices would be printed among the command's output.
		session := c.Connect(c.home, c.attach)
		status, err := session.Exec(ctx, e)
		_ = session.Close()
		return c.execStatus(status, err)
	})
	return cmd
}

func (c *cli) execStatus(status syscall.WaitStatus, err error) error {
	interrupted, is := errors.AsType[interruption](context.Cause(c.ctx))
	switch {
	case err == nil && status.Signaled():
		return killedBy(status.Signal())
	case err == nil:
		return exitStatus(status.ExitStatus())
	case is:
		return killedBy(interrupted.signal.(syscall.Signal))
	case !errors.Is(err, client.ErrNotStarted):
		return err
	}
	fmt.Fprintln(c.stderr, "drover:", err)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitStatus(statusNotFound)
	}
	return exitStatus(statusNotRunnable)
}

// killedBy ends drover by that signal. A shell's loop, for one, stops only for a command that has died of Ctrl-C.
type killedBy syscall.Signal

func (s killedBy) Error() string { return syscall.Signal(s).String() }

// die returns only if it fails. Go would handle most signals itself, so a shell takes the process over.
func (s killedBy) die() (status int) {
	status = 128 + int(s)
	line := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", int(s), status)
	_ = syscall.Exec("/bin/sh", []string{"sh", "-c", line}, nil)
	return status
}
