package kit

import (
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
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

// A Table draws only the rows that can be seen, so it may have any number.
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
	cells := t.layOut(header.Inset(CellGap, 0))
	for i, c := range t.Columns {
		f.columnTitle(cells[i], c)
	}
	if t.Rows == 0 {
		f.Text(r.CutTop(64), t.None, f.Muted().Centered())
	}
	height := float64(t.RowHeight)
	f.Scrolled(r, s, float64(t.Rows)*height, func(offset float64) {
		for i := int(offset / height); i < t.Rows && float64(i)*height < offset+float64(r.H); i++ {
			row := Rect{X: r.X, Y: r.Y + float32(float64(i)*height-offset), W: r.W, H: t.RowHeight}
			for c := range cells {
				cells[c].Y, cells[c].H = row.Y, row.H
			}
			t.Row(i, row, cells)
		}
	})
}

func (t Table) layOut(row Rect) []Rect {
	spare, flex := row.W+CellGap, float32(0)
	for _, c := range t.Columns {
		spare -= c.Width + CellGap
		flex += c.Flex
	}
	cells := make([]Rect, len(t.Columns))
	for i, c := range t.Columns {
		cells[i] = row.SplitLeft(c.Width+float32(int(spare*c.Flex/max(flex, 0.01))), CellGap)
	}
	return cells
}

func (f *Frame) columnTitle(r Rect, c Column) {
	style := f.Small().Bold()
	if c.Sort != nil && f.Pressable(r, "Sort by "+c.Title, c.Sorted, c.Sort) || c.Sorted {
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
	switch hovered := f.Spot(s); {
	case selected:
		f.Fill(r, 0, f.Colors.Wash(f.Colors.Accent))
		f.Fill(r.CutLeft(3), 0, f.Colors.Accent)
	case hovered:
		f.Fill(r, 0, Mix(f.Colors.Card, f.Colors.Text, 0.04))
	}
}
