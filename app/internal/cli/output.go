package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"drover/app/internal/view"
	"drover/engine/api"
)

func newEncoder(w io.Writer) *json.Encoder {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e
}

func (c *cli) printJSON(value any) error { return newEncoder(c.stdout).Encode(value) }

// list keeps an empty list from being printed as null.
func list[T any](items []T) []T { return append([]T{}, items...) }

// printWithTasks prints head, a run or a report, with the run's tasks added a
// page at a time, since there may be millions.
func (c *cli) printWithTasks(ctx context.Context, head any, id api.RunID) error {
	var start bytes.Buffer
	if err := newEncoder(&start).Encode(head); err != nil {
		return err
	}
	w := bufio.NewWriterSize(c.stdout, 64<<10)
	fmt.Fprintf(w, `%s,"tasks":[`+"\n", bytes.TrimSuffix(start.Bytes(), []byte("}\n")))
	encoder, separator := newEncoder(w), " "
	err := view.EachTask(ctx, c.client(), api.TaskQuery{Run: id}, func(t api.Task) bool {
		t.GPUs = list(t.GPUs)
		_, _ = w.WriteString(separator)
		separator = ","
		return encoder.Encode(t) == nil
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(w, "]}")
	return w.Flush()
}

// A table lines up its cells.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer, header ...any) table {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(header) > 0 {
		t.row(header...)
	}
	return t
}

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = printable(fmt.Sprint(cell))
	}
	fmt.Fprintln(t, strings.Join(texts, "\t"))
}

// printable keeps a name or a task's output on its line, and from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// indent writes the lines of a text as a block.
func indent(w io.Writer, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(w, "    "+strings.TrimRight(printable(line), " "))
	}
}

// sentence joins the parts that are not empty.
func sentence(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" && part != view.Unknown {
			kept = append(kept, part)
		}
	}
	return printable(strings.Join(kept, ", "))
}
