package view

import (
	"context"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"drover/engine/api"
)

// A TaskLister gives pages of a run's tasks.
type TaskLister interface {
	Tasks(ctx context.Context, q api.TaskQuery) (api.TaskPage, error)
}

// EachTask visits the tasks that a query selects, a page at a time, until visit returns false.
func EachTask(ctx context.Context, l TaskLister, q api.TaskQuery, visit func(api.Task) bool) error {
	for {
		page, err := l.Tasks(ctx, q)
		if err != nil {
			return err
		}
		for _, t := range page.Tasks {
			if !visit(t) {
				return nil
			}
		}
		q.Offset += len(page.Tasks)
		if len(page.Tasks) == 0 || q.Offset >= page.Total {
			return nil
		}
	}
}

// ByteOrderMark starts a CSV file. Without it, Excel reads UTF-8 as its local code page.
const ByteOrderMark = "\ufeff"

// ExportTasks writes a run's tasks as CSV for a spreadsheet.
func ExportTasks(ctx context.Context, l TaskLister, run api.RunID, w io.Writer) error {
	if _, err := io.WriteString(w, ByteOrderMark); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	first, err := l.Tasks(ctx, api.TaskQuery{Run: run, Limit: 1})
	if err != nil {
		return err
	}
	// Only a run with steps has the first column.
	skipped := 1
	if len(first.Tasks) > 0 && first.Tasks[0].Step != "" {
		skipped = 0
	}
	const header = "step index label state attempts exit_code place device started seconds peak_gpu_bytes reason"
	_ = out.Write(strings.Fields(header)[skipped:]) // Error reports a failure
	write := func(t api.Task) bool { return out.Write(taskRecord(t)[skipped:]) == nil }
	if err := EachTask(ctx, l, api.TaskQuery{Run: run}, write); err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

func taskRecord(t api.Task) []string {
	var exit, started, seconds, peak string
	if t.ExitCode != nil {
		exit = strconv.Itoa(*t.ExitCode)
	}
	if !t.Started.IsZero() {
		started, seconds = t.Started.Format(time.RFC3339), strconv.FormatFloat(float64(t.Elapsed), 'f', 3, 64)
	}
	if t.PeakGPUMemory > 0 {
		peak = strconv.FormatInt(t.PeakGPUMemory, 10)
	}
	return []string{
		t.Step, strconv.Itoa(t.Index), Inert(t.Label), string(t.State), strconv.Itoa(t.Attempts), exit,
		Inert(Place(t)), Inert(t.Device), started, seconds, peak, Inert(t.Reason),
	}
}

// Inert keeps a spreadsheet from taking a text for a formula.
func Inert(text string) string {
	if rest := strings.TrimLeft(text, " \t\r\n"); rest != "" && strings.ContainsAny(rest[:1], "=+-@") {
		return "'" + text
	}
	return text
}
