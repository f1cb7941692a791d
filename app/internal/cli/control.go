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
	cmd := &cobra.Command{Use: string(action) + " RUN [INDEX...]", Short: short, Args: cobra.MinimumNArgs(1)}
	if action == api.StopWatching || action == api.Delete {
		cmd.Use, cmd.Args = string(action)+" RUN", cobra.ExactArgs(1)
	}
	cmd.RunE = c.action(c.onRun(func(ctx context.Context, id api.RunID, rest []string) error {
		tasks, err := parseIndices(rest)
		if err != nil {
			return err
		}
		run, err := c.client().Control(ctx, api.Control{Run: id, Action: action, Tasks: tasks})
		switch {
		case err != nil:
			return err
		case c.json:
			return c.printJSON(run)
		case action == api.Delete:
			fmt.Fprintf(c.stdout, "Run %d is forgotten; its output folder stays.\n", id)
		default:
			fmt.Fprintln(c.stdout, summary(run))
		}
		return nil
	}))
	return cmd
}

func (c *cli) timeoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "timeout [RUN | --panel NAME] [NAME=DURATION...]",
		Short: "Show or change timeouts, with effect at once",
		Long: `Show or change the timeouts of a run, of a panel, or else those that all panels start from.
"off" is no limit, and "default" goes back to the layer below.`,
		Example: "  drover timeout 3 task=4h\n  drover timeout --panel gromacs stall=10m\n  drover timeout worker_lost=default",
	}
	var scope api.Scope
	cmd.Flags().StringVar(&scope.Panel, "panel", "", "the timeouts of the panel `NAME`")
	cmd.RunE = c.action(func(ctx context.Context, args []string) (err error) {
		if len(args) > 0 && scope.Panel == "" && !strings.Contains(args[0], "=") {
			if scope.Run, err = c.findRun(ctx, args[0]); err != nil {
				return err
			}
			args = args[1:]
		}
		change := api.TimeoutChange{Scope: scope}
		if change.Set, change.Unset, err = parseTimeouts(args); err != nil {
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
		} else if c.json {
			return c.printJSON(values)
		}
		t := newTable(c.stdout, "TIMEOUT", "VALUE", "FROM", "")
		for _, v := range values {
			t.row(v.Name, v.Text, v.Layer, sentence(view.CloseCall(v), view.Overrides(v)))
		}
		return t.Flush()
	})
	return cmd
}
