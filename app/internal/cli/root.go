package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"drover/engine/api"
)

// command returns a command without a body. With args nil, it takes any arguments.
func command(use string, args cobra.PositionalArgs, short string) *cobra.Command {
	return &cobra.Command{Use: use, Args: args, Short: short}
}

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		_ = cmd.MarkFlagRequired(name) // it fails only for a flag that does not exist
	}
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "drover [FILE]",
		Short: "Run a program once per input, on every GPU you can reach",
		Long: `Run a program once per input, on every GPU you can reach.

With no command, drover opens its window, with the run file FILE if one is given.
Exit status: 0 success, 1 the run failed or was cancelled, 2 bad usage or a bad file, 130 interrupted.`,
		Version:                    c.Version,
		Args:                       runFileOrNothing,
		RunE:                       c.action(c.openWindow),
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	}
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print one JSON value and nothing else")
	root.PersistentFlags().StringVar(&c.attach, "attach", "", "use the master on `HOST`, over ssh")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Start runs", c.runCommand(), c.redoCommand(), c.execCommand(), c.planCommand(), c.panelsCommand(),
		c.exampleCommand(), c.cistemCommand())
	group("Look at runs", c.statusCommand(), c.waitCommand(), c.reportCommand(), c.logsCommand(), c.whyCommand(),
		c.tableCommand())
	group("Steer runs",
		c.controlCommand(api.Cancel, "End a run, or some of its tasks"),
		c.controlCommand(api.Pause, "Suspend a run, or some of its tasks"),
		c.controlCommand(api.Resume, "Continue a paused run, or some of its tasks"),
		c.retryCommand(), c.addCommand(), c.setCommand(), c.stopCommand(), c.renameCommand(),
		c.controlCommand(api.StopWatching, "Take no more new files, so that the run can end"),
		c.controlCommand(api.Delete, "Forget a run that has ended; its folder stays"),
		c.timeoutCommand(),
	)
	group("Machines", c.gpusCommand(), c.workersCommand(), c.serveCommand(), c.tokenCommand(), c.workerCommand(),
		c.profileCommand(), c.doctorCommand())
	group("Inside tasks", c.collectiveCommand(), c.matchCommand())
	root.AddCommand(c.versionCommand())
	return root
}

func runFileOrNothing(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if _, err := os.Stat(args[0]); err == nil {
		return cobra.MaximumNArgs(1)(cmd, args)
	}
	if strings.ContainsAny(args[0], "./") {
		return fmt.Errorf("there is no file %s", args[0])
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q (did you mean %q?)", args[0], near[0])
	}
	return fmt.Errorf("unknown command %q", args[0])
}

func (c *cli) openWindow(ctx context.Context, args []string) (err error) {
	file := ""
	if len(args) > 0 {
		file, err = filepath.Abs(args[0])
		if err != nil {
			return err
		}
	}
	// The window shows notices itself, so it does not use c.session, whose notices are printed at the end.
	session := c.Connect(c.home, c.attach)
	err = c.Window(ctx, session, c.home, c.attach, file)
	return cmp.Or(err, session.Close())
}

func (c *cli) versionCommand() *cobra.Command {
	cmd := command("version", cobra.NoArgs, "Print the version")
	cmd.RunE = func(*cobra.Command, []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		fields := map[string]string{"version": c.Version, "go": runtime.Version(), "platform": platform}
		return c.print(fields, fmt.Sprintf("drover %s (%s, %s)\n", c.Version, runtime.Version(), platform))
	}
	return cmd
}
