package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/runfile"
)

// A changeFunc fills in a change from the arguments after the run.
type changeFunc func(change *api.Change, args []string) error

// changeCommand returns a command that makes a change to a run, or with --dry-run only says what that would touch.
func (c *cli) changeCommand(use string, args cobra.PositionalArgs, short string, fill changeFunc) *cobra.Command {
	cmd := command(use, args, short)
	dryRun := cmd.Flags().Bool("dry-run", false, "say what the change would touch, and make none")
	cmd.RunE = c.onRun(func(ctx context.Context, id api.RunID, rest []string) (err error) {
		change := api.Change{Run: id}
		if c.attach == "" {
			change.Dir, err = os.Getwd()
		}
		if err := cmp.Or(err, fill(&change, rest)); err != nil {
			return err
		}
		act := c.client().Change
		if *dryRun {
			act = c.client().PreviewChange
		}
		impact, err := act(ctx, change)
		if err != nil {
			return err
		}
		if *dryRun {
			return c.print(impact, describeImpact(impact)+"Nothing was changed (--dry-run).\n")
		}
		// As with all commands that steer a run, the JSON is the run's.
		return c.print(impact.Run, describeImpact(impact)+summary(impact.Run)+"\n")
	})
	return cmd
}

func describeImpact(impact api.Impact) string {
	const shown, longestCommand = 20, 10
	text := printable(impact.Summary) + "\n"
	for _, stop := range impact.Stops[:min(len(impact.Stops), shown)] {
		text += printable("  task "+api.TaskName(stop.Step, stop.Index)+": "+joinParts(stop.Label, stop.Reason)) + "\n"
	}
	for _, group := range impact.Reasons {
		text += printable("  "+tasksOf(group)+": "+group.Reason) + "\n"
	}
	if impact.Command != "" && strings.Count(impact.Command, "\n") < longestCommand {
		text += "The next command:\n" + indented(impact.Command)
	}
	return text
}

func (c *cli) addCommand() *cobra.Command {
	cmd := c.changeCommand("add RUN KEY=VALUES...", cobra.MinimumNArgs(2),
		"Add values to a key of [tasks], and run only the new combinations",
		func(change *api.Change, args []string) error {
			for _, arg := range args {
				// A word without a key, as the shell makes of lr=0.1 0.01, belongs to the key before it.
				if n := len(change.Add); n > 0 && !strings.Contains(arg, "=") {
					key, _, _ := strings.Cut(change.Add[n-1], "=")
					arg = key + "=" + arg
				}
				change.Add = append(change.Add, arg)
			}
			return nil
		})
	cmd.Example = `  drover add 3 lr=0.003,0.03
  drover add 3 seed=4..6
  drover add 3 movie='day2/*.tif'`
	return cmd
}

func (c *cli) setCommand() *cobra.Command {
	cmd := c.changeCommand("set RUN KEY=VALUE...", cobra.MinimumNArgs(2),
		"Change a run's keys, for the tasks that have not started",
		func(change *api.Change, args []string) error {
			change.Set = args
			return nil
		})
	cmd.Example = `  drover set 3 batch=32 gpu_memory=10G
  drover set 3 max_running=2
  drover set 3 tune.metric=val_loss tune.stop_early=true --dry-run`
	return cmd
}

func (c *cli) renameCommand() *cobra.Command {
	return c.changeCommand("rename RUN NAME", cobra.ExactArgs(2), "Give a run another name; its folder stays",
		func(change *api.Change, args []string) error {
			if strings.TrimSpace(args[0]) == "" {
				return usagef("the name is empty: give the run's new name")
			}
			change.Set = []string{"name=" + runfile.Quote(args[0])}
			return nil
		})
}

func (c *cli) stopCommand() *cobra.Command {
	cmd := c.changeCommand("stop RUN {INDEX... | KEY=VALUE...}", cobra.MinimumNArgs(1),
		"End tasks that are not worth finishing; the run can still succeed",
		func(change *api.Change, args []string) (err error) {
			if len(args) == 0 {
				return usagef("say which tasks to stop, by index or as KEY=VALUE; `drover cancel %d` ends the run", change.Run)
			}
			change.Stop, err = parseSelection(args)
			return err
		})
	cmd.Example = `  drover stop 3 5 7-9
  drover stop 3 lr=0.1`
	return cmd
}

func (c *cli) retryCommand() *cobra.Command {
	var set []string
	cmd := c.changeCommand("retry RUN [INDEX... | KEY=VALUE...]", cobra.MinimumNArgs(1),
		"Run the failed and cancelled tasks again, or continue the tasks named",
		func(change *api.Change, args []string) (err error) {
			change.Set = set
			change.Retry, err = parseSelection(args)
			return err
		})
	cmd.Flags().StringArrayVar(&set, "set", nil, "first change a key, as drover set does: `KEY=VALUE`")
	// A plain retry also works with the master of an earlier release, which may still be running after an upgrade.
	withChange, plain := cmd.RunE, c.controlCommand(api.Retry, "").RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(set) > 0 || cmd.Flags().Changed("dry-run") || slices.ContainsFunc(args[1:], isCondition) {
			return withChange(cmd, args)
		}
		return plain(cmd, args)
	}
	return cmd
}

func isCondition(arg string) bool { return strings.Contains(arg, "=") }

// parseSelection reads tasks' indices, and conditions like lr=0.1.
func parseSelection(args []string) (*api.Selection, error) {
	groups, err := parseTasks(slices.DeleteFunc(slices.Clone(args), isCondition))
	if err != nil {
		return nil, err
	}
	if len(groups) > 1 {
		return nil, usagef("the tasks are of several steps: give one command for each step")
	}
	groups[0].Where = view.Filter(args, isCondition)
	return &groups[0], nil
}
