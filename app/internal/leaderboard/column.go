package leaderboard

import (
	"fmt"
	"slices"

	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/runfile"
)

// A Kind is what a column holds.
type Kind uint8

// The kinds. Count and Note are for means: how many tasks went in, and what is amiss with them.
const (
	Index Kind = iota
	State
	Value
	Metric
	Count
	Note
)

// A Column is one column of a table. Only a value or a metric has a Name. The zero Column is the index.
type Column struct {
	Kind Kind
	Name string
}

// Columns lists the table's columns, from left to right.
func (t Table) Columns() []Column {
	values := view.Map(t.Keys, func(name string) Column { return Column{Value, name} })
	metrics := view.Map(t.Metrics, func(name string) Column { return Column{Metric, name} })
	if t.Over == "" {
		return slices.Concat([]Column{{Kind: Index}, {Kind: State}}, values, metrics)
	}
	return slices.Concat(values, []Column{{Kind: Count}}, metrics, []Column{{Kind: Note}})
}

// Title heads a column. A name that two columns share is written out for the later kind, as in metrics.lr.
func (t Table) Title(c Column) string {
	taken := c.Name == "index" || c.Name == "state"
	if t.Over != "" {
		taken = c.Name == "n" || c.Name == "note"
	}
	if c.Name == "" || taken || c.Kind == Metric && slices.Contains(t.Keys, c.Name) {
		return c.fullName()
	}
	return c.Name
}

func (c Column) fullName() string {
	return [...]string{"index", "state", "values.", "metrics.", "n", "note"}[c.Kind] + c.Name
}

// Column finds a column by its title or its full name. The run's own metrics count even before they are reported.
func (t Table) Column(name string) (Column, error) {
	columns := t.Columns()
	if t.Steering.Metric != "" && !slices.Contains(t.Metrics, t.Steering.Metric) {
		columns = append(columns, Column{Metric, t.Steering.Metric})
	}
	c, found := view.Find(columns, func(c Column) bool { return t.Title(c) == name || c.fullName() == name })
	if !found {
		hint := runfile.Hint(name, view.Map(columns, t.Title))
		return c, &api.UsageError{Message: fmt.Sprintf("the table has no column %q%s", name, hint)}
	}
	return c, nil
}

// Numeric reports whether a column holds numbers that drover has measured or counted.
func (c Column) Numeric() bool { return c.Kind == Index || c.Kind == Metric || c.Kind == Count }
