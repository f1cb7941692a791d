package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"drover/engine/api"
	"drover/engine/runfile"
)

func (c *cli) redoCommand() *cobra.Command {
	cmd := command("redo RUN [FILE]", cobra.RangeArgs(1, 2), "Run only what failed, is new or has changed")
	cmd.Long = `Bring a run up to date in its own folder, with the run file FILE or else with its own.
It runs what did not succeed, what is new, each task whose command, set-up, inputs or scripts changed,
and all that follows. Replaced results are moved to the folder "replaced".`
	cmd.Example = `  drover redo last pipeline.toml --dry-run
  drover redo 3 --set step.pick.command='pick --threshold 0.2 {{motion.out}}'
  drover redo 3 --set length=200 --keep-files`
	redo, flags := &api.Redo{}, cmd.Flags()
	set := flags.StringArray("set", nil, "override a key, as in drover run: `KEY=VALUE`")
	flags.BoolVar(&redo.KeepFiles, "keep-files", false, "leave each task's files in its folder, to go on from")
	dryRun := flags.BoolP("dry-run", "n", false, "say what would run and why; run nothing")
	detach := flags.BoolP("detach", "d", false, "leave the run to go on in the background")
	cmd.RunE = c.onRun(func(ctx context.Context, id api.RunID, rest []string) (err error) {
		if len(rest) > 0 {
			redo.Source, err = runfile.Read(rest[0])
		} else if c.attach == "" {
			redo.Source.Dir, err = os.Getwd()
		}
		if err != nil {
			return err
		}
		change, act := api.Change{Run: id, Set: *set, Redo: redo}, c.client().Change
		if *dryRun {
			act = c.client().PreviewChange
		}
		c.waitsForRun.Store(!*dryRun && !*detach)
		impact, err := act(ctx, change)
		switch {
		case err != nil:
			return err
		case *dryRun:
			return c.print(impact, describeImpact(impact))
		case *detach:
			return c.print(impact.Run, describeImpact(impact)+summary(impact.Run)+"\n")
		case !c.json:
			fmt.Fprint(c.stdout, describeImpact(impact))
		}
		graceful, stop := c.untilSecondSignal(ctx)
		defer stop()
		_, err = c.attend(ctx, graceful, impact.Run)
		return err
	})
	return cmd
}
