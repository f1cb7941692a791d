package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drover/app/internal/view"
	"drover/engine/api"
)

func (c *cli) controlCommand(action api.Action, short string) *cobra.Command {
	cmd := command(string(action)+" RUN [INDEX...]", cobra.MinimumNArgs(1), short)
	if action == api.StopWatching || action == api.Delete {
		cmd = command(string(action)+" RUN", cobra.ExactArgs(1), short)
	}
	var release bool
	if action == api.Pause {
		cmd.Flags().BoolVar(&release, "release", false, "have the tasks checkpoint and end, which frees their GPUs")
	}
	cmd.RunE = c.onRun(func(ctx context.Context, id api.RunID, rest []string) error {
		groups, err := parseTasks(rest)
		if err != nil {
			return err
		}
		if release {
			action = api.Release
			if report, err := c.client().Report(ctx, id); err == nil && !report.Steering.Checkpoints {
				fmt.Fprintf(c.stderr, "Run %d has no [checkpoint], so the tasks that are running will start over.\n", id)
			}
		}
		var run api.Run
		for _, g := range groups {
			run, err = c.client().Control(ctx, api.Control{Run: id, Action: action, Step: g.Step, Tasks: g.Tasks})
			if err != nil {
				return err
			}
		}
		if action == api.Delete {
			return c.print(run, fmt.Sprintf("Run %d is forgotten; its output folder stays.\n", id))
		}
		text := summary(run) + "\n"
		if action == api.Retry && len(rest) == 0 && run.Counts.Stopped > 0 {
			text += fmt.Sprintf("Stopped tasks go on only if you name them: drover retry %d INDEX\n", id)
		}
		return c.print(run, text)
	})
	return cmd
}

func (c *cli) timeoutCommand() *cobra.Command {
	cmd := command("timeout [RUN | --panel NAME] [NAME=DURATION...]", nil, "Show or change timeouts, with effect at once")
	cmd.Long = `Show or change the timeouts of a run or of a panel. With neither, those that all panels inherit.
NAME=off removes the limit, and NAME=default goes back to the inherited value.`
	cmd.Example = `  drover timeout 3 task=4h
  drover timeout --panel gromacs stall=10m
  drover timeout worker_lost=default`
	var scope api.Scope
	cmd.Flags().StringVar(&scope.Panel, "panel", "", "the timeouts of the panel `NAME`")
	cmd.RunE = c.action(func(ctx context.Context, args []string) (err error) {
		if len(args) > 0 && scope.Panel == "" && !strings.Contains(args[0], "=") {
			scope.Run, err = c.findRun(ctx, args[0])
			if err != nil {
				return err
			}
			args = args[1:]
		}
		change := api.TimeoutChange{Scope: scope}
		change.Set, change.Unset, err = parseTimeouts(args)
		if err != nil {
			return err
		}
		var values []api.Timeout
		if len(args) == 0 {
			values, err = c.client().Timeouts(ctx, scope)
		} else {
			values, err = c.client().SetTimeouts(ctx, change)
		}
		if err != nil {
			return err
		}
		t := newTable("TIMEOUT", "VALUE", "FROM", "")
		for _, v := range values {
			t.row(v.Name, v.Text, v.Layer, joinParts(view.CloseCall(v), view.Overrides(v)))
		}
		return c.print(values, t.flush())
	})
	return cmd
}
