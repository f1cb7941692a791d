package window

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

const (
	// widestColumn bounds a column of long texts, which show whole under the pointer.
	widestColumn = 220
	// lightWidth and menuWidth are the columns at a row's ends: its colour on the chart, and its menu.
	lightWidth, menuWidth = 8, 16
)

func drawLeaderboard(f *Frame, r Rect, b *model.Leaderboard) {
	if !ready(f, r, b.Load()) {
		return
	}
	row := r.SplitTop(kit.Control, 10)
	f.ButtonsRight(&row, Button{Label: "Export", Icon: theme.DownloadIcon(), Menu: b.ExportMenu})
	kinds := b.Chart.Kinds()
	f.Segments(new(row.SplitRight(f.SegmentsWidth(kinds), kit.Gap)), kinds)
	f.Select(row.SplitLeft(160, gap), "Rows", b.RowsName(b.Table.Over), b.MeanMenu)
	if b.Partial() {
		f.TextLeft(&row, "The first "+view.Count(model.MaxBoardTasks, "row")+".", f.Small().In(f.Colors.Warn))
	}
	f.Text(row, b.Verdict, f.Small().In(f.Colors.Text).Middle())
	if b.Chart.Shown() != model.NoChart {
		drawChart(f, f.DivideRight(&r, "Divider beside the plot", float32(int(r.W*0.42)), gap), b)
	}
	drawStandings(f, r, b)
}

func drawStandings(f *Frame, r Rect, b *model.Leaderboard) {
	if b.Table.Over != "" {
		f.Text(r.SplitBottom(18, 4), "Each number is the mean ± the standard deviation of n tasks.", f.Small())
	}
	columns, shown := fitColumns(f, &r, b)
	table := kit.Table{Columns: columns, Rows: len(b.Table.Rows), RowHeight: model.RowHeight, None: "No task yet."}
	table.Row = func(i int, area Rect, cells []Rect) {
		row := b.Table.Rows[i]
		light, chosen := b.Light(row)
		menu := func() []Button { return b.Menu(row) }
		f.Row(kit.Spot{Rect: area, Tap: func() { b.Tap(row) }, Menu: menu}, chosen)
		if row.State == api.Rejected && !chosen {
			f.Fill(area, 0, kit.Mix(f.Colors.Card, f.Colors.Rejected, 0.07))
		}
		if light != 0 && b.Chart.Lights() {
			f.Fill(cells[0].Center(9, 9), 5, f.Colors.Series[light-1])
		}
		for at, c := range shown {
			cell := cells[at+1]
			if c.Kind == leaderboard.State && row.Way != nil {
				drawStages(f, cell.SplitLeft(stagesWidth(len(row.Way)), kit.Gap), &b.Selection, row)
			}
			drawStanding(f, cell, row, c, b.Text(row, c))
		}
		button, tint := cells[len(cells)-1].Inset(-4, 3), f.Colors.Muted
		if f.Pressable(button, "Actions for "+b.Table.Name(row), false, func() { f.Stage.Menu(button, menu()) }) {
			f.Fill(button, kit.Radius, f.Colors.Track)
			tint = f.Colors.Text
		}
		f.Icon(button, 16, theme.MoreHorizontalIcon(), tint)
	}
	f.Table(r, &b.Scroll, table)
}

func drawStanding(f *Frame, cell Rect, row *leaderboard.Row, c leaderboard.Column, text string) {
	switch {
	case c.Kind == leaderboard.State:
		drawState(f, cell, row.State, row.Warned)
		f.Tip(cell, view.InStep(row.Step, cmp.Or(row.Reason, text)))
	case c.Kind == leaderboard.Value:
		f.Text(cell, text, f.Body().Middle())
		if whole := row.Text(c); whole != text {
			f.Tip(cell, whole)
		}
	case c.Kind == leaderboard.Note:
		f.Text(cell, text, f.Small())
	case row.Diverged(c):
		f.TextRight(&cell, text, f.Body().Bold().In(f.Colors.Bad))
		f.Icon(cell.CutRight(10), 14, theme.WarningIcon(), f.Colors.Bad)
	case c.Kind == leaderboard.Metric && text != "" && (row.Mean == nil || row.Final()):
		f.Text(cell, text, f.Body().Right())
	default:
		f.Text(cell, cmp.Or(text, view.Unknown), f.Muted().Right())
	}
}

// fitColumns picks the columns for which r has room. The first always stays. If some are left out, it cuts
// the controls that reach them off the bottom of r.
func fitColumns(f *Frame, r *Rect, b *model.Leaderboard) (columns []kit.Column, shown []leaderboard.Column) {
	all := make([]kit.Column, len(b.Columns))
	for i := range all {
		all[i] = standingColumn(f, b, i)
	}
	room := r.W - kit.TableMargins - lightWidth - menuWidth - all[0].Width - 2*kit.CellGap
	// fitting counts the columns that fit, from one on, in a direction.
	fitting := func(from, step int) (n int) {
		for left := room; from > 0 && from < len(all); from += step {
			if left -= all[from].Width + kit.CellGap; left < 0 && n > 0 {
				break
			}
			n++
		}
		return n
	}
	most := len(all) - 1 - fitting(len(all)-1, -1)
	b.Skipped = min(max(0, b.Skipped), most)
	first := 1 + b.Skipped
	end := first + fitting(first, 1)
	if most > 0 {
		bar := r.SplitBottom(kit.Control-4, 2)
		move := func(by int) func() { return func() { b.Skipped += by } }
		back := tool("Earlier columns", theme.NavigateBackIcon(), view.If(b.Skipped > 0, move(-fitting(first-1, -1))))
		on := tool("More columns", theme.NavigateNextIcon(), view.If(b.Skipped < most, move(end-first)))
		f.Spot(kit.Spot{Rect: bar, Wheel: func(dy float32) { b.Skipped += cmp.Compare(dy, 0) }})
		f.TextRight(&bar, view.Count(len(all)-1-(end-first), "more column"), f.Small())
		f.ButtonsLeft(&bar, back)
		f.ButtonsRight(&bar, on)
		f.Slider(bar, "Columns", b.Skipped, most, func(skipped int) { b.Skipped = skipped })
	}
	columns = slices.Concat([]kit.Column{{Width: lightWidth}}, all[:1], all[first:end], []kit.Column{{Width: menuWidth}})
	return columns, slices.Concat(b.Columns[:1], b.Columns[first:end])
}

func standingColumn(f *Frame, b *model.Leaderboard, i int) kit.Column {
	c := b.Columns[i]
	column := kit.Column{Title: b.Table.Title(c), Right: c.Numeric(), Flex: 1, Sort: func() { b.Sort(c) }}
	column.Sorted, column.Descending = b.Order.By == c, b.Order.Descending
	// Numbers get a least width, so that the columns hold still while they change.
	least := float32(0)
	switch c.Kind {
	case leaderboard.Index:
		column.Title, column.Flex = "#", 0
	case leaderboard.State:
		column.Title, column.Flex, least = "State", 0.3, stateWidth
		if steps := len(b.Run.Steps.All()); steps > 0 {
			least += stagesWidth(steps) + kit.Gap
		}
	case leaderboard.Metric:
		least = 72
	case leaderboard.Count:
		column.Flex = 0.3
	case leaderboard.Note:
		return kit.Column{Width: 120, Flex: 4}
	}
	width := max(f.Width(column.Title, f.Small().Bold().Font)+6, f.Width(b.Widest[i], f.Body().Font)+6, least)
	column.Width = float32(int(min(width, widestColumn)))
	return column
}
