package leaderboard

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"drover/app/internal/view"
	"drover/engine/api"
)

// An Order is a way to sort rows. The zero Order is by index.
type Order struct {
	By         Column
	Descending bool
}

// BestFirst is the order of the main metric, or of the index if there is no metric.
func (t Table) BestFirst() Order {
	if !slices.Contains(t.Metrics, t.Steering.Metric) {
		return Order{}
	}
	return Order{Column{Metric, t.Steering.Metric}, t.Steering.Goal == "max"}
}

// The classes of cells. They keep this order in both directions.
const (
	isNumber = iota
	isText
	isNaN
	isMissing
)

// A sortKey is a cell that has been read once, so that comparing is cheap.
type sortKey struct {
	row    *Row
	class  int
	number float64
	text   string
}

func keyOf(r *Row, c Column) sortKey {
	key := sortKey{row: r, class: isMissing}
	switch value, reported := r.Metrics[c.Name]; {
	case c.Kind == Index:
		key.class, key.number = isNumber, float64(r.Index)
	case c.Kind != Metric:
		key.text = r.Text(c)
		if number, ok := ParseNumber(key.text); ok {
			key.class, key.number = isNumber, number
		} else if key.text != "" {
			key.class = isText
		}
	case reported && math.IsNaN(float64(value)):
		key.class = isNaN
	case reported:
		key.class, key.number = isNumber, float64(value)
	}
	return key
}

// ParseNumber reads a value that is written as a finite decimal number.
func ParseNumber(text string) (float64, bool) {
	for _, c := range []byte(text) {
		if (c < '0' || c > '9') && c != '.' && c != '-' && c != '+' && c != 'e' && c != 'E' {
			return 0, false
		}
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

// Sorted returns the table in an order. Numbers come first, then texts, then NaN, then empty cells. Ties go by index.
func (t Table) Sorted(o Order) Table {
	keys := view.Map(t.Rows, func(r *Row) sortKey { return keyOf(r, o.By) })
	slices.SortFunc(keys, func(a, b sortKey) int {
		order := cmp.Compare(a.number, b.number)
		if order == 0 && a.text != b.text {
			order = view.Natural(a.text, b.text)
		}
		if o.Descending {
			order = -order
		}
		if order = cmp.Or(a.class-b.class, order); order != 0 {
			return order
		}
		return a.row.Index - b.row.Index
	})
	t.Rows = view.Map(keys, func(key sortKey) *Row { return key.row })
	return t
}

// Best returns the final row with the best finite value of the main metric, or nil.
func (t Table) Best() (best *Row) {
	name, sign := t.Steering.Metric, api.Number(1)
	if t.Steering.Goal == "max" {
		sign = -1
	}
	for _, r := range t.Rows {
		value, reported := r.Metrics[name]
		if reported && r.Final() && view.Finite(float64(value)) && (best == nil || sign*value < sign*best.Metrics[name]) {
			best = r
		}
	}
	return best
}

// Verdict names the best row in a line, as in "lowest loss: 0.31 with #3 lr=0.1". It is empty if there is none.
// cell writes the row's values.
func (t Table) Verdict(cell func(*Row, Column) string) string {
	best := t.Best()
	if best == nil || len(t.Rows) < 2 {
		return ""
	}
	extreme := "lowest "
	if t.Steering.Goal == "max" {
		extreme = "highest "
	}
	if t.Over != "" {
		extreme += "mean "
	}
	return extreme + t.Steering.Metric + ": " + best.Text(Column{Metric, t.Steering.Metric}) + " with " +
		t.nameBy(best, cell)
}
