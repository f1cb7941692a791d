package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"drover/app/internal/view"
	"drover/assets"
	"drover/engine/api"
	"drover/engine/panel"
	"drover/engine/runfile"
)

func (c *cli) runCommand() *cobra.Command {
	cmd := command("run "+sourceUsage, nil, "Run a run file, a panel or a command, and wait for it")
	cmd.Example = `  drover run sweep.toml --set lr=0.1,0.01 --timeout task=2h
  drover run --panel gromacs --set steps=20000
  drover run --count 8 --gpu-memory 6G -- python train.py --seed {{index}}`
	flags := addSourceFlags(cmd)
	detach := cmd.Flags().BoolP("detach", "d", false, "leave the run to go on in the background")
	dry := cmd.Flags().BoolP("dry-run", "n", false, "check the run and print its commands; run nothing")
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		sub, err := c.submission(flags, args)
		switch {
		case err != nil:
			return err
		case *dry:
			return c.dryRun(ctx, sub)
		case *detach:
			return c.detach(ctx, sub)
		}
		_, err = c.run(ctx, sub)
		return err
	})
	return cmd
}

func (c *cli) detach(ctx context.Context, sub api.Submission) error {
	run, err := c.client().Submit(ctx, sub)
	if err != nil {
		return err
	}
	c.printHints(run.Warning, run.Note)
	c.warnOfLogout()
	return c.print(run, fmt.Sprintf("%s\nFollow it with: drover wait %d\n", headline(run), run.ID))
}

// run submits a run and follows it to its end. The error is nil if it succeeded.
func (c *cli) run(ctx context.Context, sub api.Submission) (api.Run, error) {
	c.waitsForRun.Store(true)
	// The first interrupt must not abort Submit: without the run's id, the run could not be cancelled.
	graceful, stop := c.untilSecondSignal(ctx)
	defer stop()
	run, err := c.client().Submit(graceful, sub)
	if err != nil {
		return run, err
	}
	c.printHints(run.Warning, run.Note)
	return c.attend(ctx, graceful, run)
}

// attend follows a run to its end, and cancels it if the command is interrupted.
func (c *cli) attend(ctx, graceful context.Context, run api.Run) (api.Run, error) {
	ended, err := c.follow(ctx, run)
	if ctx.Err() == nil {
		if err == nil {
			err = c.printOutcome(ctx, ended)
		}
		return ended, err
	}
	// Closing the terminal leaves the run going.
	if !errors.Is(context.Cause(ctx), interruption{syscall.SIGHUP}) {
		c.cancelRun(graceful, run.ID)
	}
	return ended, exitStatus(statusInterrupted)
}

func (c *cli) cancelRun(ctx context.Context, id api.RunID) {
	fmt.Fprintf(c.stderr, "Cancelling run %d. Press Ctrl-C again to leave without waiting for its tasks to end.\n", id)
	_, cancelErr := c.client().Control(ctx, api.Control{Run: id, Action: api.Cancel})
	if run, err := c.client().Wait(ctx, id); err == nil {
		_ = c.printOutcome(ctx, run) // the exit status is that of the interrupt
	} else if cancelErr != nil {
		fmt.Fprintf(c.stderr, "drover: the run may still be going: try drover cancel %d\n", id)
	}
}

// untilSecondSignal returns a context that ends at the next signal after ctx has ended.
func (c *cli) untilSecondSignal(ctx context.Context) (context.Context, func()) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		select {
		case <-c.signals:
			cancel()
		case <-graceful.Done():
		}
	})
	return graceful, cancel
}

func (c *cli) waitCommand() *cobra.Command {
	cmd := command("wait RUN", cobra.ExactArgs(1), "Follow a run to its end; Ctrl-C leaves it running")
	cmd.RunE = c.onRun(func(ctx context.Context, id api.RunID, _ []string) error {
		c.waitsForRun.Store(true)
		run, err := c.client().Run(ctx, id)
		if err == nil {
			run, err = c.follow(ctx, run)
		}
		if err != nil {
			return err
		}
		return c.printOutcome(ctx, run)
	})
	return cmd
}

// printOutcome says how a run ended. It returns nil only if the run succeeded.
func (c *cli) printOutcome(ctx context.Context, run api.Run) (err error) {
	stats := os.Getenv("DROVER_STATS") == "1"
	if stats || run.Counts.Failed > 0 || view.Warned(run) {
		report, err := c.client().Report(ctx, run.ID)
		if err != nil {
			return err
		}
		c.printFailures(ctx, c.stderr, report)
		printWarnings(c.stderr, report)
		if stats {
			fmt.Fprint(c.stderr, statistics(report))
		}
	}
	if c.json {
		err = c.printWithTasks(ctx, run, run.ID)
	} else {
		fmt.Fprintln(c.stdout, summary(run))
	}
	if run.State != api.Succeeded {
		return exitStatus(statusFailed)
	}
	return err
}

// dryRun loads the run file itself, and so can list every task. A master on another host gives only the first few.
func (c *cli) dryRun(ctx context.Context, sub api.Submission) error {
	if c.attach != "" {
		preview, err := c.client().Check(ctx, sub)
		if err != nil {
			return err
		}
		line := func(i int) string { return preview.Commands[i] }
		return c.printPreview(ctx, preview, len(preview.Commands), line, "")
	}
	job, err := runfile.Load(sub.Source, panel.NewStore(c.home.Panels(), assets.Panels()))
	if err != nil {
		return err
	}
	jobs, count := job.WithTasks(), 0
	for _, own := range jobs {
		count += own.Count()
	}
	shown, note := count, ""
	switch {
	case job.Split != nil:
		shown = 1
		note = "this range is cut into tasks while the run goes on"
	case job.Watch != nil:
		note = "a task for each file, as it arrives, that matches " + job.Axes[0].Glob
	case job.Pending():
		note = "the inputs are listed once the earlier runs have succeeded"
	}
	line := func(i int) string {
		step := 0
		for ; step < len(jobs)-1 && i >= jobs[step].Count(); step++ {
			i -= jobs[step].Count()
		}
		return jobs[step].DisplayIn(i, cmp.Or(sub.Output, "OUTPUT"))
	}
	preview := api.Preview{Name: job.Name, Count: count, Warnings: job.Doubts, Notes: job.Notes}
	return c.printPreview(ctx, preview, shown, line, note)
}

func (c *cli) printPreview(ctx context.Context, p api.Preview, shown int, line func(int) string, note string) error {
	c.printHints(strings.Join(p.Warnings, "; "), strings.Join(p.Notes, "; "))
	if c.json {
		p.Commands = make([]string, min(shown, api.MaxPage))
		for i := range p.Commands {
			p.Commands[i] = line(i)
		}
		return c.printJSON(p)
	}
	w := bufio.NewWriter(c.stdout)
	fmt.Fprintf(w, "# %s: %s\n", printable(p.Name), printable(cmp.Or(note, view.Count(p.Count, "task"))))
	for i := range shown {
		if _, err := fmt.Fprintln(w, line(i)); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	return w.Flush()
}
