package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"drover/app/internal/view"
	"drover/engine/api"
)

// maxRows is how many runs or tasks a table has without --all.
const maxRows = 40

func (c *cli) statusCommand() *cobra.Command {
	cmd := command("status [RUN]", cobra.MaximumNArgs(1), "List the runs, or one run's tasks")
	cmd.Long = cmd.Short + `. In every command, RUN is an id, a name, or "last".`
	all := cmd.Flags().BoolP("all", "a", false, "list everything, however long")
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return c.printRuns(ctx, *all)
		}
		id, err := c.findRun(ctx, args[0])
		if err != nil {
			return err
		}
		run, err := c.client().Run(ctx, id)
		if err != nil {
			return err
		}
		if c.json {
			return c.printWithTasks(ctx, run, id)
		}
		fmt.Fprint(c.stdout, overview(run))
		if err := c.printTasks(ctx, run, *all); err != nil || !view.Warned(run) {
			return err
		}
		report, err := c.client().Report(ctx, id)
		fmt.Fprintln(c.stdout)
		printWarnings(c.stdout, report)
		return err
	})
	return cmd
}

// overview describes a run and its steps.
func overview(run api.Run) string {
	text := headline(run) + "\n" + summary(run) + "\n"
	if run.SharingNote != "" {
		text += printable(run.SharingNote) + "\n"
	}
	if run.Fill != "" {
		text += fmt.Sprintf("Tasks wait while GPUs stand half empty. To fill them: drover set %d %s\n", run.ID, run.Fill)
	}
	text += "\n"
	if run.Steps == nil {
		return text
	}
	t := newTable("STEP", "STATE", "TASKS")
	for _, step := range run.Steps.All() {
		t.row(step.Name, step.State, view.Tally(step.Counts))
	}
	return text + t.flush() + "\n"
}

func (c *cli) printRuns(ctx context.Context, all bool) error {
	runs, err := c.client().History(ctx, api.HistoryQuery{})
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		if hint := c.otherHostsHint(); hint != "" {
			return c.print(nonNil(runs), "No runs on this host. "+hint+"\n")
		}
		return c.print(nonNil(runs), "No runs yet. Try: drover example\n")
	}
	t := newTable("RUN", "NAME", "STATE", "DONE", "SUBMITTED", "TASKS")
	hidden := 0
	for i, run := range slices.Backward(runs) {
		if i >= maxRows && !all && run.State.Ended() {
			hidden++
			continue
		}
		submitted := view.When(run.Submitted, time.Now())
		t.row(run.ID, run.Name, view.Outcome(run), view.Percent(run.Progress), submitted, tally(run))
	}
	if hidden > 0 {
		fmt.Fprintf(t, "and %s; --all lists them\n", view.Count(hidden, "earlier run"))
	}
	return c.print(runs, t.flush())
}

// printTasks lists a run's tasks. Of a large run it shows only some failed and some running ones, unless all is set.
func (c *cli) printTasks(ctx context.Context, run api.Run, all bool) error {
	t := newTable("TASK", "STATE", "DONE", "WHERE", "TIME", "MEMORY", "DETAIL")
	shown := 0
	row := func(task api.Task) bool {
		took := ""
		if task.Attempts > 0 {
			took = view.Time(task.Elapsed)
		}
		t.row(view.TaskName(task), task.State, view.Percent(task.Progress), view.Place(task), took, view.HostMemory(task),
			view.Detail(task))
		shown++
		return shown%api.MaxPage != 0 || c.printText(t.flush()) == nil
	}
	if all || run.Counts.Total <= maxRows {
		if err := view.EachTask(ctx, c.client(), api.TaskQuery{Run: run.ID}, row); err != nil {
			return err
		}
		return c.printText(t.flush())
	}
	if run.Counts.Failed > 0 {
		page, err := c.client().Tasks(ctx, api.TaskQuery{Run: run.ID, State: api.Failed, Limit: maxRows / 4})
		if err != nil {
			return err
		}
		for _, task := range page.Tasks {
			row(task)
		}
	}
	// The overview has the running tasks without a pass over all the others.
	now, err := c.client().Watch(ctx, 0)
	if err != nil {
		return err
	}
	for _, a := range now.Attempts {
		if a.Run == run.ID && shown < maxRows {
			row(a.Task)
		}
	}
	fmt.Fprintf(t, "and %s; --all lists them\n", view.Count(run.Counts.Total-shown, "other task"))
	return c.printText(t.flush())
}

func (c *cli) whyCommand() *cobra.Command {
	cmd := command("why RUN INDEX", cobra.ExactArgs(2), "Say why a task waits, failed or was stopped")
	cmd.RunE = c.onRun(func(ctx context.Context, id api.RunID, rest []string) error {
		task, err := c.findTask(ctx, id, rest[0])
		if err != nil {
			return err
		}
		task.GPUs = nonNil(task.GPUs)
		return c.print(task, describeTask(id, task))
	})
	return cmd
}
