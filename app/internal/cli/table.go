package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/runfile"
)

func (c *cli) tableCommand() *cobra.Command {
	cmd := command("table RUN", cobra.ExactArgs(1), "Print each task's values and metrics, to see which setting wins")
	cmd.Example = "  drover table last --sort val_loss\n" +
		"  drover table last --mean-over seed --sort accuracy --desc --latex"
	flags := cmd.Flags()
	sortBy := flags.String("sort", "", "sort by the value or metric `NAME`; NaN and empty cells come last")
	descending := flags.Bool("desc", false, "put the largest first")
	over := flags.String("mean-over", "", "give the mean, sd and n of the tasks that differ only in `KEY`")
	asCSV := flags.Bool("csv", false, "print CSV, with every digit")
	asMarkdown := flags.Bool("markdown", false, "print a Markdown table")
	asLaTeX := flags.Bool("latex", false, "print a LaTeX tabular")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(view.Filter([]bool{c.json, *asCSV, *asMarkdown, *asLaTeX}, func(given bool) bool { return given })) > 1 {
			return usagef("give only one of --csv, --json, --markdown and --latex")
		}
		return nil
	}
	cmd.RunE = c.onRun(func(ctx context.Context, id api.RunID, _ []string) error {
		t, err := leaderboard.Load(ctx, c.client(), id, 0)
		if err == nil && *over != "" {
			t, err = t.MeanOver(*over)
		}
		order := leaderboard.Order{Descending: *descending}
		if err == nil && *sortBy != "" {
			order.By, err = t.Column(*sortBy)
		}
		if err != nil {
			return err
		}
		t = t.Sorted(order)
		if order.By.Kind == leaderboard.Metric && order.By.Name != t.Steering.Metric {
			t.Steering.Metric, t.Steering.Goal = order.By.Name, "min"
			if runfile.HigherIsBetter(order.By.Name) {
				t.Steering.Goal = "max"
			}
		}
		switch {
		case c.json:
			return t.WriteJSON(c.stdout)
		case *asCSV:
			return t.WriteCSV(c.stdout)
		case *asMarkdown:
			return t.WriteMarkdown(c.stdout)
		case *asLaTeX:
			return t.WriteLaTeX(c.stdout)
		}
		return c.printText(plainTable(t))
	})
	return cmd
}

// plainTable aligns the columns for a terminal, and names the winner below them.
func plainTable(t leaderboard.Table) string {
	out, columns := newTable(), t.Shown()
	line := func(cell func(leaderboard.Column) string) {
		texts := view.Map(columns, func(c leaderboard.Column) string { return printable(cell(c)) })
		fmt.Fprintln(out, strings.Join(texts, "\t"))
	}
	line(t.Title)
	for _, row := range t.Rows {
		line(func(c leaderboard.Column) string {
			switch text := row.Text(c); {
			case row.Diverged(c):
				return text + " (!)"
			case c.Kind == leaderboard.Metric:
				return cmp.Or(text, view.Unknown)
			default:
				return text
			}
		})
	}
	text := out.flush()
	if len(t.Metrics) == 0 {
		return text + "\nNo task has reported a metric. A line such as loss=0.31 in its output is one.\n"
	}
	if verdict := t.Verdict((*leaderboard.Row).Text); verdict != "" {
		text += "\n" + printable(verdict) + "\n"
	}
	return text
}
