package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drover/engine/api"
	"drover/engine/profile"
)

func (c *cli) profileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "profile", Short: "List, import and test the ways to start workers", Args: cobra.NoArgs,
		RunE: c.action(c.listProfiles),
	}
	var replace bool
	importCommand := &cobra.Command{
		Use: "import FILE", Short: "Add a profile's TOML file, or the run profiles that cisTEM exports", Args: cobra.ExactArgs(1),
		RunE: c.action(func(ctx context.Context, args []string) error { return c.importProfiles(ctx, args[0], replace) }),
	}
	importCommand.Flags().BoolVar(&replace, "replace", false, "overwrite profiles of the same name")
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the profiles", Args: cobra.NoArgs, RunE: c.action(c.listProfiles)},
		importCommand,
		&cobra.Command{Use: "test NAME", Short: "Start workers by a profile and end them again, step by step", Args: cobra.ExactArgs(1), RunE: c.action(c.testProfile)},
		&cobra.Command{Use: "launches", Short: "Show the workers that profiles are starting, or have started", Args: cobra.NoArgs, RunE: c.action(c.listLaunches)},
	)
	return cmd
}

type profileRow struct {
	Name     string           `json:"name"`
	Launcher profile.Launcher `json:"launcher"`
	Starts   string           `json:"starts"`
	Problem  string           `json:"problem,omitempty"`
}

func (c *cli) listProfiles(ctx context.Context, _ []string) error {
	documents, err := c.client().Documents(ctx, api.ProfileKind)
	if err != nil {
		return err
	}
	if len(documents) == 0 && !c.json {
		_, err := fmt.Fprintf(c.stdout, "No profiles. Make one in the window, or as a file in %s.\n", c.home.Profiles())
		return err
	}
	return c.printProfiles(documents)
}

func (c *cli) printProfiles(documents []api.Document) error {
	rows := make([]profileRow, len(documents))
	for i, d := range documents {
		rows[i] = profileRow{Name: d.Name, Problem: d.Problem}
		if p, err := profile.Parse(d.Name, d.Text); err == nil {
			rows[i].Launcher, rows[i].Starts = p.Launcher, p.Summary()
		}
	}
	if c.json {
		return c.printJSON(rows)
	}
	t := newTable(c.stdout, "PROFILE", "LAUNCHER", "STARTS")
	for _, row := range rows {
		t.row(row.Name, row.Launcher, sentence(row.Starts, row.Problem))
	}
	return t.Flush()
}

func (c *cli) importProfiles(ctx context.Context, path string, replace bool) error {
	profiles, err := profile.ImportFile(path)
	if err != nil {
		return err
	}
	present, err := c.client().Documents(ctx, api.ProfileKind)
	if err != nil {
		return err
	}
	var documents []api.Document
	for _, p := range profiles {
		d := api.Document{Kind: api.ProfileKind, Name: p.Name, Text: p.Text()}
		if !replace && slices.ContainsFunc(present, func(other api.Document) bool { return other.Name == d.Name && other.Text != d.Text }) {
			return usagef("there is a profile %q already; add --replace to overwrite it", d.Name)
		}
		documents = append(documents, d)
	}
	for _, d := range documents {
		if err := c.client().SaveDocument(ctx, d); err != nil {
			return err
		}
	}
	return c.printProfiles(documents)
}

func (c *cli) testProfile(ctx context.Context, args []string) error {
	steps, err := c.client().TestProfile(ctx, args[0])
	if err != nil {
		return err
	}
	if c.json {
		err = c.printJSON(list(steps))
	} else {
		for _, step := range steps {
			fmt.Fprintf(c.stdout, "%-7s %s\n", map[bool]string{true: "ok", false: "FAILED"}[step.OK], step.Name)
			c.printIndented(step.Output)
		}
	}
	if err == nil && slices.ContainsFunc(steps, func(s api.Step) bool { return !s.OK }) {
		return exitStatus(1)
	}
	return err
}

func (c *cli) listLaunches(ctx context.Context, _ []string) error {
	overview, err := c.client().Watch(ctx, 0)
	if err != nil {
		return err
	} else if c.json {
		return c.printJSON(list(overview.Launches))
	}
	if len(overview.Launches) == 0 {
		fmt.Fprintln(c.stdout, "No launches.")
	}
	for _, l := range overview.Launches {
		fmt.Fprintf(c.stdout, "%s, %s: %s\n", l.Profile, l.Target, l.State)
		c.printIndented(l.Reason + "\n" + l.Log)
	}
	return nil
}

func (c *cli) printIndented(text string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		fmt.Fprintln(c.stdout, "       ", strings.TrimRight(line, "\r\n"))
	}
}
