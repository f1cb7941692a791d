package window

import (
	"cmp"
	"fmt"
	"strconv"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
)

// widestCell is the most room that a column of a file asks for.
const widestCell = 340

// drawFileTable shows a STAR, CSV or TSV file.
func drawFileTable(f *Frame, r Rect, m *model.Results) {
	got := m.LoadTable(r.H)
	if !ready(f, r, got) {
		return
	}
	t, tools := got.Value, r.SplitTop(kit.Control, 6)
	if len(t.Blocks) > 1 {
		f.TextLeft(&tools, "Block", f.Muted())
		f.Select(tools.SplitLeft(min(200, tools.W/2), kit.Gap), "Block", cmp.Or(t.Block.Name, "data_"), t.BlockMenu)
	}
	about := view.Join(view.Count(t.Block.Rows, "row"), view.Count(len(t.Block.Columns), "column"))
	if !t.Done {
		about = view.Join(about, fmt.Sprintf("%d%% read", 100*t.Read/max(1, t.Size)))
	}
	f.Text(tools, about, f.Small())
	columns := fileColumns(f, &r, t)
	table := kit.Table{Columns: columns, Rows: t.Block.Rows, RowHeight: model.RowHeight, None: "No rows."}
	table.Row = func(i int, row Rect, cells []Rect) {
		values := t.Row(i)
		menu := []Button{{Label: "Copy the row", Do: func() { m.CopyRow(values) }}}
		f.Row(kit.Spot{Rect: row, Menu: func() []Button { return menu }}, false)
		f.Text(cells[0], strconv.Itoa(i+1), f.Small())
		for c := 1; c < len(cells) && t.Skipped+c <= len(values); c++ {
			style := f.Body().Middle()
			if columns[c].Right {
				style = style.Right()
			}
			f.Text(cells[c], values[t.Skipped+c-1], style)
		}
	}
	f.Table(r, &t.Scroll, table)
}

// fileColumns returns the row's number and the columns that fit. If some do not, it cuts a slider off r.
func fileColumns(f *Frame, r *Rect, t *model.FileTable) []kit.Column {
	number := kit.Column{Title: "#", Width: max(16, f.Width(strconv.Itoa(t.Block.Rows), f.Small().Font)+2)}
	room := r.W - kit.TableMargins - number.Width
	// fitting returns the columns that fit, from one on, in a direction.
	fitting := func(from, step int) (columns []kit.Column) {
		for left := room; from >= 0 && from < len(t.Block.Columns); from += step {
			c := fileColumn(f, t, from)
			c.Width = min(c.Width, room-kit.CellGap)
			left -= c.Width + kit.CellGap
			if left < -1 {
				break
			}
			columns = append(columns, c)
		}
		return columns
	}
	all := len(t.Block.Columns)
	most := all - len(fitting(all-1, -1))
	t.Skipped = min(t.Skipped, most)
	shown := fitting(t.Skipped, 1)
	if most > 0 {
		bar := r.CutBottom(kit.Control)
		text := fmt.Sprintf("columns %d to %d of %d", t.Skipped+1, t.Skipped+len(shown), all)
		f.Text(bar.CutRight(150), text, f.Small().Right())
		f.Slider(bar, "Columns", t.Skipped, most, func(skipped int) { t.Skipped = skipped })
	}
	return append([]kit.Column{number}, shown...)
}

// fileColumn sizes a column by its first rows, and sets it against the right edge if they hold numbers.
func fileColumn(f *Frame, t *model.FileTable, at int) kit.Column {
	c := kit.Column{Title: t.Block.Columns[at], Right: true, Flex: 0.2}
	c.Width = f.Width(c.Title, f.Small().Bold().Font)
	for _, row := range t.Sample {
		if at < len(row) && row[at] != "" {
			c.Width = max(c.Width, f.Width(row[at][:min(len(row[at]), 100)], f.Body().Font))
			if _, err := strconv.ParseFloat(row[at], 64); err != nil {
				c.Right, c.Flex = false, 1
			}
		}
	}
	c.Width = float32(int(min(c.Width+10, widestCell)))
	return c
}
