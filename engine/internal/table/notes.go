package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	totalLabel   = regexp.MustCompile(`(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt):?\s*$`)
	bracketed    = regexp.MustCompile(`^\s*[(\[]\D*[)\]]\s*$`)
	formulaError = regexp.MustCompile(`^#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)$`)
	number       = regexp.MustCompile(`^\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*$`)
)

// checkNotes refuses what a spreadsheet adds for its reader, and what would
// otherwise become a task: a row of units, a row of totals, a failed formula.
// lines holds each row's line.
func (t *Table) checkNotes(lines []int, wanted []string) error {
	first, last := t.Rows[0], t.Rows[len(t.Rows)-1]
	if len(t.Rows) > 1 && isUnits(first, t.Rows[1]) {
		return fmt.Errorf("line %d: the row %q holds units, and would become a task: remove it", lines[0], strings.Join(first, ","))
	}
	// A sweep over "mean", "max" and "sum" fills in every cell, and adds nothing up.
	if len(t.Rows) > 2 && totalLabel.MatchString(last[0]) && t.addsUp() {
		return fmt.Errorf("line %d: the row %q holds totals, and would become a task: remove it", lines[len(lines)-1], strings.Join(last, ","))
	}
	for column, name := range t.Columns {
		if Column(wanted, name) < 0 {
			continue
		}
		if i := slices.IndexFunc(t.Rows, func(row []string) bool { return formulaError.MatchString(row[column]) }); i >= 0 {
			return fmt.Errorf("line %d: the column %q holds %s: mend that formula and save the table again", lines[i], name, t.Rows[i][column])
		}
	}
	return nil
}

// isUnits reports whether row has no number, and words only above the numbers
// of the next row: in brackets, or with its other cells left empty.
func isUnits(row, next []string) bool {
	units, marked := 0, false
	for i, cell := range row {
		switch {
		case cell == "":
			marked = marked || next[i] != ""
		case number.MatchString(cell) || !number.MatchString(next[i]):
			return false
		default:
			units, marked = units+1, marked || bracketed.MatchString(cell)
		}
	}
	return units > 0 && marked
}

// addsUp reports whether the last row leaves a cell empty that the first
// fills, or holds the sum of some column.
func (t *Table) addsUp() bool {
	rows, last := t.Rows[:len(t.Rows)-1], t.Rows[len(t.Rows)-1]
	for column, cell := range last {
		sum := 0.0
		for _, row := range rows {
			sum += value(row[column])
		}
		if cell == "" && rows[0][column] != "" || sum != 0 && math.Abs(sum-value(cell)) <= 1e-6*math.Abs(sum) {
			return true
		}
	}
	return false
}

func value(cell string) float64 {
	v, _ := strconv.ParseFloat(strings.Replace(strings.TrimSpace(cell), ",", ".", 1), 64)
	return v
}
