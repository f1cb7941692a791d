package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drover/engine/api"
	"drover/engine/panel"
)

func (c *cli) panelsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "panels [NAME]", Short: "List the panels, or one panel's fields", Args: cobra.MaximumNArgs(1)}
	export := cmd.Flags().Bool("export", false, "print the panel's file")
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		documents, err := c.client().Documents(ctx, api.PanelKind)
		if err != nil {
			return err
		} else if len(args) == 0 {
			return c.printPanels(documents)
		}
		for _, d := range documents {
			if d.Name == args[0] && *export && !c.json {
				_, err := fmt.Fprint(c.stdout, d.Text)
				return err
			} else if d.Name == args[0] {
				return c.printFields(d)
			}
		}
		return usagef("there is no panel %q: drover panels lists them", args[0])
	})
	return cmd
}

func (c *cli) printPanels(documents []api.Document) error {
	type entry struct {
		Name    string `json:"name"`
		Title   string `json:"title"`
		Bundled bool   `json:"bundled"`
		Problem string `json:"problem,omitempty"`
	}
	entries := make([]entry, len(documents))
	for i, d := range documents {
		entries[i] = entry{Name: d.Name, Bundled: d.Bundled, Problem: d.Problem}
		if p, err := panel.Parse(d.Name, d.Text); err == nil {
			entries[i].Title = p.Title
		}
	}
	if c.json {
		return c.printJSON(entries)
	}
	t := newTable(c.stdout, "PANEL", "TITLE")
	for _, e := range entries {
		t.row(e.Name, cmp.Or(e.Problem, e.Title))
	}
	return t.Flush()
}

func (c *cli) printFields(d api.Document) error {
	p, err := panel.Parse(d.Name, d.Text)
	if err != nil {
		return err
	}
	type entry struct {
		Name     string     `json:"name"`
		Kind     panel.Kind `json:"kind"`
		Default  string     `json:"default"`
		Required bool       `json:"required"`
		Help     string     `json:"help"`
	}
	entries := make([]entry, len(p.Fields))
	for i, f := range p.Fields {
		entries[i] = entry{f.Name, f.Kind, f.Default, f.Default == "" && !f.Optional, strings.TrimSpace(f.Label + ". " + f.Help)}
	}
	if c.json {
		return c.printJSON(entries)
	}
	fmt.Fprintln(c.stdout, printable(p.Title))
	indent(c.stdout, p.Help)
	t := newTable(c.stdout, "FIELD", "KIND", "DEFAULT", "")
	for _, e := range entries {
		if e.Required {
			e.Default = "(needed)"
		}
		t.row(e.Name, e.Kind, e.Default, e.Help)
	}
	return t.Flush()
}
