package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/units"
)

// shownCauses is how many causes of failure are printed with their output.
const shownCauses = 5

func (c *cli) reportCommand() *cobra.Command {
	cmd := command("report RUN", cobra.ExactArgs(1), "Show a run's timings, counters and failures")
	html := cmd.Flags().Bool("html", false, "print one web page, with the leaderboard, curves, failures and pictures")
	cmd.RunE = c.onRun(func(ctx context.Context, id api.RunID, _ []string) error {
		if *html {
			return c.printPage(ctx, id)
		}
		report, err := c.client().Report(ctx, id)
		if err != nil {
			return err
		}
		if c.json {
			return c.printWithTasks(ctx, report, id)
		}
		fmt.Fprint(c.stdout, overview(report.Run), statistics(report), sharingSpeeds(report))
		if err := c.printBlocks(ctx, id); err != nil {
			return err
		}
		fmt.Fprint(c.stdout, revisions(report), codeThatRan(report))
		c.printFailures(ctx, c.stdout, report)
		printWarnings(c.stdout, report)
		return nil
	})
	return cmd
}

func (c *cli) printPage(ctx context.Context, id api.RunID) error {
	if c.json {
		return usagef("give only one of --html and --json")
	}
	page, err := c.client().Page(ctx, id)
	if err != nil {
		return err
	}
	return c.printText(string(page))
}

func statistics(r api.Report) string {
	t := newTable("PHASE", "SAMPLES", "MIN", "MEAN", "MAX")
	for _, name := range []string{"queue", "launch", "run", "transfer", "merge"} {
		if p := r.Phases[name]; p.Samples > 0 {
			t.row(name, p.Samples, view.Time(p.Min), view.Time(p.Mean), view.Time(p.Max))
		} else {
			t.row(name, 0, view.Unknown, view.Unknown, view.Unknown)
		}
	}
	fmt.Fprintln(t)
	predicted := "no prediction"
	if r.Predicted != nil {
		predicted = "predicted " + view.Time(*r.Predicted)
	}
	t.row("time", fmt.Sprintf("%s (%s, strategy %s)", view.Time(r.Actual), predicted, r.Strategy))
	n := r.Counters
	t.row("polls", fmt.Sprintf("%d, of which %d empty and %d throttled", n.Polls, n.PollsEmpty, n.PollsThrottled))
	t.row("results in", units.FormatSize(n.ResultBytesIn))
	if r.PeakGPUMemory > 0 {
		t.row("peak GPU memory", units.FormatSize(r.PeakGPUMemory))
	}
	if r.PeakMemory > 0 {
		t.row("peak host memory", units.FormatSize(r.PeakMemory)+" for one task")
	}
	if lost := view.CrowdedOut(r); lost != "" {
		t.row("lost for lack of it", lost)
	}
	if r.GPUHours > 0 {
		t.row("GPU hours", fmt.Sprintf("%.3f", r.GPUHours))
	}
	if r.EnergyKWh != nil {
		t.row("GPU energy", fmt.Sprintf("%.3f kWh", *r.EnergyKWh))
	}
	if m := r.Merge; m != nil {
		t.row("merged", strings.Join(m.Files, ", "))
		t.row("between hosts", fmt.Sprintf("%s sent, %s saved, largest error %.3g",
			units.FormatSize(m.BytesSent), units.FormatSize(m.BytesSaved), m.LargestError))
	}
	return t.flush()
}

// sharingSpeeds lists what gpu_memory = "auto" has measured. It is empty if that has compared nothing.
func sharingSpeeds(r api.Report) string {
	if !slices.ContainsFunc(r.Sharing, func(s api.Sharing) bool { return s.PerGPU > 1 }) {
		return ""
	}
	t := newTable("DEVICE", "PER GPU", "SPEED", "")
	for _, s := range r.Sharing {
		chosen := ""
		if s.Chosen {
			chosen = "chosen"
		}
		t.row(joinParts(s.Step, s.Device), s.PerGPU, fmt.Sprintf("%.2f", s.Speed), chosen)
	}
	return "\n" + t.flush()
}

// revisions says which tasks ran with what. It is empty for a run that was never changed.
func revisions(r api.Report) string {
	if len(r.Revisions) == 0 {
		return ""
	}
	t := newTable("REVISION", "CHANGE", "TASKS")
	for _, rev := range r.Revisions {
		t.row(rev.Number, cmp.Or(strings.Join(rev.Changes, "; "), "as submitted"), cmp.Or(rev.Tasks, "none"))
	}
	return "\n" + t.flush()
}

// printBlocks lists which device did which part of a split range. It prints nothing for other runs.
func (c *cli) printBlocks(ctx context.Context, id api.RunID) error {
	first, err := c.client().Tasks(ctx, api.TaskQuery{Run: id, Limit: 1})
	if err != nil || len(first.Tasks) == 0 || first.Tasks[0].Block == nil {
		return err
	}
	t := newTable("TASK", "ITEMS", "WHERE", "DEVICE", "TIME")
	err = view.EachTask(ctx, c.client(), api.TaskQuery{Run: id}, func(task api.Task) bool {
		if b := task.Block; b != nil {
			t.row(task.Index, fmt.Sprintf("%d..%d", b[0], b[1]), view.Place(task), task.Device, view.Time(task.Elapsed))
		}
		return true
	})
	fmt.Fprint(c.stdout, "\n", t.flush())
	return err
}

// printFailures shows the first task of each cause, with its last lines.
func (c *cli) printFailures(ctx context.Context, w io.Writer, r api.Report) {
	for i, f := range r.Failures {
		if i == shownCauses {
			more := view.Count(len(r.Failures)-i, "more reason")
			fmt.Fprintf(w, "Other tasks failed for %s: see drover status %d\n", more, r.ID)
			break
		}
		if len(f.Tasks) == 0 {
			continue
		}
		if task, err := c.findTask(ctx, r.ID, api.TaskName(f.Step, f.Tasks[0])); err == nil {
			fmt.Fprint(w, describeTask(r.ID, task))
		}
		if f.Count > 1 {
			others := joinInts(f.Tasks[1:], " ")
			if f.Count > len(f.Tasks) {
				others += " ..."
			}
			fmt.Fprintf(w, "  %s failed in the same way: %s\n", view.Count(f.Count-1, "more task"), others)
		}
	}
}

func describeTask(run api.RunID, t api.Task) string {
	name := "Task " + t.Name()
	state := string(t.State)
	if t.Label != "" {
		name += " (" + t.Label + ")"
	}
	if !t.State.Ended() {
		state = "is " + state
	}
	if t.State != api.Waiting && view.Place(t) != "" {
		state += " on " + view.Place(t)
	}
	attempt := ""
	if t.Attempts > 1 {
		attempt = fmt.Sprint("attempt ", t.Attempts)
	}
	line := name + " " + state
	if why := joinParts(t.Reason, attempt, view.Warning(t.Warning)); why != "" {
		line += ": " + why
	}
	text := printable(line) + "\n" + indented(cmp.Or(t.LastLines, t.Cause))
	if t.Advice != "" {
		text += "  " + printable(t.Advice) + "\n"
	}
	if t.State == api.Stopped {
		text += fmt.Sprintf("  To continue it: drover retry %d %s\n", run, t.Name())
	}
	if t.Timeout != "" && t.State == api.Failed {
		text += fmt.Sprintf("  To give it longer: drover timeout %d %s=DURATION && drover retry %[1]d\n", run, t.Timeout)
	}
	return text
}

func (c *cli) planCommand() *cobra.Command {
	cmd := command("plan "+sourceUsage, nil, "Predict a run's time under each strategy; run nothing")
	flags := addSourceFlags(cmd)
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		sub, err := c.submission(flags, args)
		if err != nil {
			return err
		}
		plan, err := c.client().Plan(ctx, sub)
		if err != nil {
			return err
		}
		plan.Predictions = nonNil(plan.Predictions)
		head := fmt.Sprintf("%s on %s. %s\n", view.Count(plan.Tasks, "task"), view.Count(plan.Devices, "device"), plan.Note)
		t := newTable("STRATEGY", "TIME", "AGAINST THE BEST")
		for _, p := range plan.Predictions {
			predicted := "unknown"
			if p.Time != nil {
				predicted = view.Time(*p.Time)
			}
			t.row(p.Strategy, predicted, fmt.Sprintf("%.2fx", p.Relative))
		}
		return c.print(plan, head+t.flush())
	})
	return cmd
}
