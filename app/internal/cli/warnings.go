package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"drover/app/internal/logout"
	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/home"
)

// printHints prints the warning and the note with which a run starts.
func (c *cli) printHints(warning, note string) {
	if warning != "" {
		fmt.Fprintln(c.stderr, printable("Warning: "+warning))
	}
	if note != "" {
		fmt.Fprintln(c.stderr, printable("Note: "+note))
	}
}

// printWarnings prints the run's own warning, and the commonest warnings of its tasks.
func printWarnings(w io.Writer, r api.Report) {
	if r.Warning != "" {
		fmt.Fprintln(w, printable("Warning: "+r.Warning))
	}
	for i, group := range r.Warnings {
		if i == shownCauses {
			more := view.Count(len(r.Warnings)-i, "more warning")
			fmt.Fprintf(w, "Other tasks have %s: see drover status --all %d\n", more, r.ID)
			break
		}
		fmt.Fprintln(w, printable("Warning for "+tasksOf(group)+": "+group.Reason))
	}
}

// tasksOf names the tasks of a group.
func tasksOf(group api.Failure) string {
	tasks := "task "
	if group.Count > 1 {
		tasks = "tasks "
	}
	tasks += joinInts(group.Tasks, " ")
	if more := group.Count - len(group.Tasks); more > 0 {
		tasks += " and " + view.Number(more) + " more"
	}
	if group.Step != "" {
		tasks += " of step " + group.Step
	}
	return tasks
}

// newNotices returns the master's warnings that have come up during this command and were not returned before.
func (c *cli) newNotices(notices []api.Notice) (texts []string) {
	since := c.lastNotice
	for _, n := range notices {
		if n.Time.After(since) {
			texts = append(texts, "drover: "+n.Text)
			c.lastNotice = n.Time
		}
	}
	return texts
}

func (c *cli) printLastNotices() {
	ctx, cancel := context.WithTimeout(c.ctx, time.Second)
	defer cancel()
	notices, _ := c.session.Notices(ctx) // the command has done its work, so a failure here is not reported
	for _, text := range c.newNotices(notices) {
		fmt.Fprintln(c.stderr, text)
	}
}

// warnOfLogout tells a user who detaches from a run if logging out would end it.
func (c *cli) warnOfLogout() {
	if c.attach != "" {
		return
	}
	if risk := logout.Check(c.home); risk.Cause != "" {
		fmt.Fprintf(c.stderr, "drover: logging out will end this run: %s.\nTo keep it going, %s\n", risk.Cause, risk.Fix)
	}
}

// otherHostsHint says under which other host names the home keeps runs. It returns "" if there are none.
func (c *cli) otherHostsHint() string {
	names := c.home.OtherHosts()
	if c.attach != "" || len(names) == 0 {
		return ""
	}
	const hint = "This home also has the runs of %s. Use drover there; or, if that was this computer's name, set %s=%s."
	return printable(fmt.Sprintf(hint, strings.Join(names, ", "), home.HostVariable, names[0]))
}

const (
	// After warnAfter without an answer from the master, a command says so. After giveUpAfter it fails, unless it
	// waits for a run.
	warnAfter   = 5 * time.Second
	giveUpAfter = 30 * time.Second
	probePause  = time.Second
)

var errMasterSilent = errors.New("the master has not answered for 30s: " +
	"if it was suspended, resume it; if you end it, the next command takes over its runs")

// watchMaster probes the master until ctx ends, so that no command hangs silently. A slow call to a master that
// still answers is left alone.
func (c *cli) watchMaster(ctx context.Context, master api.Monitor) {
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
		cancel()
		if !timedOut {
			silent = 0
			continue
		}
		silent += warnAfter
		if !warned {
			warned = true
			fmt.Fprintln(c.stderr, "drover: the master does not answer; still waiting")
		}
		if silent >= giveUpAfter && !c.waitsForRun.Load() {
			c.cancel(errMasterSilent)
		}
	}
}
