package kit

import (
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/window/inspect"
)

// A Column is one column of a table.
type Column struct {
	Title string
	// Width is the column's least width, and Flex its share of the spare width.
	Width, Flex float32
	Right       bool
	// Sort, if set, follows a click on the title. Sorted is set when the rows are in this column's order.
	Sort               func()
	Sorted, Descending bool
}

// A Table draws only the rows that can be seen, so it may have any number. The user can drag its columns' edges.
type Table struct {
	Columns   []Column
	Rows      int
	RowHeight float32
	// Row draws row i. The cells are valid until it returns.
	Row func(i int, row Rect, cells []Rect)
	// None shows when there is no row.
	None string
}

const (
	headerHeight = 28
	// CellGap is the space between two columns.
	CellGap = 12
	// TableMargins is the width that no column or gap can use.
	TableMargins = 2*CellGap + 6
)

// Table draws a table on a card.
func (f *Frame) Table(r Rect, s *view.Scroll, t Table) {
	f.Card(r)
	r = r.Inset(1, 1)
	header := r.CutTop(headerHeight)
	r.CutBottom(3)
	f.Rule(header)
	header.CutRight(4) // for the scrollbar
	cells := f.tableHeader(header.Inset(CellGap, 0), t)
	if t.Rows == 0 {
		f.Text(r.CutTop(64), t.None, f.Muted().Centered())
	}
	f.Grid(r, s, Grid{Name: "Rows", Count: t.Rows, Across: 1, Pitch: t.RowHeight, Item: func(i int, y float32) {
		for c := range cells {
			cells[c].Y, cells[c].H = y, t.RowHeight
		}
		t.Row(i, Rect{X: r.X, Y: y, W: r.W, H: t.RowHeight}, cells)
	}})
}

// tableHeader draws the titles, with edges to drag between them, and returns the columns' places.
func (f *Frame) tableHeader(row Rect, t Table) []Rect {
	// A table is known by its titles, so that it keeps its widths from run to run.
	id := strings.Join(view.Map(t.Columns, func(c Column) string { return c.Title }), "\n")
	room := row.W - CellGap*float32(len(t.Columns)-1)
	widths := t.widths(room, f.Stage.columns[id])
	cells := make([]Rect, len(widths))
	for i, c := range t.Columns {
		cells[i] = row.SplitLeft(widths[i], CellGap)
		if c.Title == "" {
			continue
		}
		if i == len(cells)-1 {
			f.columnTitle(cells[i], c, Keys{})
			continue
		}
		widen := func(by float32) { f.Stage.columns[id] = widened(widths, i, by) }
		f.columnTitle(cells[i], c, Arrows(func(by int) { widen(float32(by) * nudge) }))
		edge, color := Rect{X: cells[i].Right() + 2, Y: row.Y, W: CellGap - 2, H: row.H}, f.Colors.Border
		if f.edge(edge, "Edge of "+c.Title, widen, func() { delete(f.Stage.columns, id) }) {
			color = f.Colors.Accent
		}
		if !c.Right || !c.Sorted { // the arrow is there
			f.Fill(edge.Center(1, 14), 0, color)
		}
	}
	return cells
}

// widths divides the room by the shares that the user has dragged, or else as the columns ask.
func (t Table) widths(room float32, shares []float32) []float32 {
	if shares != nil {
		return view.Map(shares, func(share float32) float32 { return float32(int(share*room + 0.5)) })
	}
	var flex float32
	for _, c := range t.Columns {
		room -= c.Width
		flex += c.Flex
	}
	return view.Map(t.Columns, func(c Column) float32 { return c.Width + float32(int(room*c.Flex/max(flex, 0.01))) })
}

// widened returns each column's share after column i has grown. Those to its right give way, the widest most.
func widened(widths []float32, i int, by float32) []float32 {
	const least = 24
	var total, slack float32
	for c, width := range widths {
		total += width
		if c > i {
			slack += max(1, width-least)
		}
	}
	by = min(max(by, least-widths[i]), slack)
	shares := make([]float32, len(widths))
	for c, width := range widths {
		if c == i {
			width += by
		} else if c > i {
			width -= by * max(1, width-least) / slack
		}
		shares[c] = width / total
	}
	return shares
}

func (f *Frame) columnTitle(r Rect, c Column, keys Keys) {
	style := f.Small().Bold()
	keys[fyne.KeySpace] = c.Sort
	f.Steer(r.Inset(0, 3), "Column "+c.Title, keys)
	if c.Sort != nil {
		f.item(r, inspect.Item{Role: inspect.Button, Name: "Sort by " + c.Title, Selected: c.Sorted})
	}
	if c.Sort != nil && f.Spot(Spot{Rect: r, Tap: c.Sort}) || c.Sorted {
		style.Color = f.Colors.Text
	}
	arrow := Rect{X: r.X + f.Width(c.Title, style.Font), Y: r.Y, W: 14, H: r.H}
	if c.Right {
		style, arrow.X = style.Right(), r.Right()-1
	}
	f.Text(r, c.Title, style)
	if c.Sorted && c.Descending {
		f.Icon(arrow, 16, theme.MenuDropDownIcon(), style.Color)
	} else if c.Sorted {
		f.Icon(arrow, 16, theme.MenuDropUpIcon(), style.Color)
	}
}

// Row makes a row answer the pointer, and paints it as selected or hovered.
func (f *Frame) Row(s Spot, selected bool) {
	r := s.Rect
	switch hovered := f.Item(s); {
	case selected:
		f.Fill(r, 0, f.Colors.Wash(f.Colors.Accent))
		f.Fill(r.CutLeft(3), 0, f.Colors.Accent)
	case hovered:
		f.Fill(r, 0, Mix(f.Colors.Card, f.Colors.Text, 0.04))
	}
}
