package window

import (
	"slices"
	"strconv"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// drawTasks shows the table with its filters, and the commonest causes of failures and warnings.
func drawTasks(f *Frame, r Rect, m *model.Tasks) {
	row := r.SplitTop(kit.Control, 10)
	f.ButtonsRight(&row, Button{Label: "Export CSV", Icon: theme.DownloadIcon(), Do: func() { m.Runs.Export(m.Run) }})
	f.Segments(&row, m.States())
	filter := kit.Input{Name: "Filter", Hint: "Filter by name, worker or reason", Text: &m.Query.Text, Find: true}
	f.Input(row.CutLeft(320), filter)
	if m.Run.Counts.Failed+m.Run.Counts.Warned > 0 {
		drawCauses(f, &r, m.Causes(), 3)
		r.CutTop(6)
	}
	drawTaskTable(f, r, m)
}

func taskColumns(f *Frame, m *model.Tasks, wide bool) []kit.Column {
	sorted := func(order api.TaskOrder, c kit.Column) kit.Column {
		c.Sort = func() { m.Sort(order) }
		c.Sorted, c.Descending = m.Query.Order == order, m.Query.Descending
		return c
	}
	digits := f.Width(strconv.Itoa(m.Run.Counts.Total), f.Body().Font) + 4
	var step float32
	for _, s := range m.Run.Steps.All() {
		step = max(step, min(110, f.Width(s.Name+":", f.Body().Font)))
	}
	memory := float32(84)
	if m.Run.Counts.Running > 0 {
		memory = 148 // a running task has two readings
	}
	columns := []kit.Column{
		sorted(api.ByIndex, kit.Column{Title: "#", Width: max(20, step+digits)}),
		{Title: "Task", Width: 50, Flex: 1.4},
		sorted(api.ByState, kit.Column{Title: "State", Width: stateWidth}),
		sorted(api.ByProgress, kit.Column{Title: "Progress", Width: 80, Flex: 0.25}),
		sorted(api.ByElapsed, kit.Column{Title: "Time", Width: 52, Right: true}),
		sorted(api.ByAttempts, kit.Column{Title: "Tries", Width: 34, Right: true}),
		sorted(api.ByWorker, kit.Column{Title: "Where", Width: 90, Flex: 0.4}),
		{Title: "Host memory", Width: memory},
		{Title: "Detail", Width: 60, Flex: 2.2},
	}
	if wide {
		return columns
	}
	columns[3].Flex = 0.9
	return columns[:5]
}

func drawTaskTable(f *Frame, r Rect, m *model.Tasks) {
	m.Load(r.H)
	selected := m.Selection.Task()
	wide := r.W > 700
	table := kit.Table{Columns: taskColumns(f, m, wide), Rows: m.Total, RowHeight: model.RowHeight, None: m.None}
	table.Row = func(i int, row Rect, cells []Rect) {
		if t, loaded := m.Row(i); loaded {
			menu := func() []Button { return m.Selection.Menu(t) }
			f.Row(kit.Spot{Rect: row, Tap: func() { m.Tap(t) }, Menu: menu}, view.Same(&t, &selected))
			drawTaskName(f, cells[1], m.OpenRun, t)
			drawTaskRow(f, cells, t, wide)
		}
	}
	f.Table(r, &m.Scroll, table)
	f.OnKey(kit.Key{Name: fyne.KeyDown}, func() { m.Step(1) })
	f.OnKey(kit.Key{Name: fyne.KeyUp}, func() { m.Step(-1) })
}

// drawTaskName gives up first what all tasks' names share, and then the middle.
func drawTaskName(f *Frame, r Rect, v *model.OpenRun, t api.Task) {
	name, brief := v.TaskName(t)
	if f.Width(name, f.Body().Font) < r.W {
		f.Text(r, name, f.Body())
		return
	}
	f.Text(r, brief, f.Body().Middle())
	f.Tip(r, name)
}

func drawTaskRow(f *Frame, cells []Rect, t api.Task, wide bool) {
	f.Text(cells[0], t.Name(), f.Muted())
	drawState(f, cells[2], t.State, t.Warning != "")
	switch progress := cells[3]; {
	case !wide && slices.Contains([]api.State{api.Waiting, api.Failed, api.Stopped, api.Rejected}, t.State):
		f.Text(progress, view.Detail(t), f.Small()) // a narrow table has no column for the reason
	case t.State == api.Running || t.State == api.Paused || t.Progress != nil && t.State != api.Waiting:
		f.Text(progress.CutRight(38), view.Percent(t.Progress), f.Small().Right())
		f.Bar(progress.Band(6), "Task "+t.Name(), t.Progress, tintOf(f, t.State))
	}
	f.Text(cells[4], view.Elapsed(t), f.Small().Right())
	if wide {
		f.Text(cells[5], strconv.Itoa(t.Attempts), f.Small().Right())
		f.Text(cells[6], view.Place(t), f.Small().Middle())
		f.Text(cells[7], view.HostMemory(t), f.Small())
		f.Text(cells[8], view.Detail(t), f.Small().In(f.Colors.Text))
	}
}
