package model

import (
	"slices"
	"strings"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/engine/api"
)

// An arrangement is how the user wants the rows. Until they sort, the best comes first.
type arrangement struct {
	over   string
	order  leaderboard.Order
	sorted bool
}

// Standings is a table as it is shown, with all that takes a pass over its rows.
type Standings struct {
	Table   leaderboard.Table
	Order   leaderboard.Order
	Columns []leaderboard.Column
	// Widest holds the longest texts of each column.
	Widest  []string
	Verdict string

	// tasks is the table as it was read, at the given stamp.
	tasks    leaderboard.Table
	stamp    uint64
	arranged arrangement
	rows     map[int]*leaderboard.Row
	// leaders are the first rows that are not rejected.
	leaders []*leaderboard.Row
	// spreads holds what the values of a key share, if they are paths or long. Its cells leave that out.
	spreads map[string]*view.Spread
}

func arrange(t leaderboard.Table, how arrangement) (leaderboard.Table, leaderboard.Order) {
	// If the key has gone from the run, the rows are tasks again.
	if means, err := t.MeanOver(how.over); err == nil {
		t = means
	}
	if !how.sorted || !slices.Contains(t.Columns(), how.order.By) {
		how.order = t.BestFirst()
	}
	return t.Sorted(how.order), how.order
}

func standingsOf(tasks leaderboard.Table, how arrangement, stamp uint64) Standings {
	s := Standings{tasks: tasks, stamp: stamp, arranged: how, rows: map[int]*leaderboard.Row{}}
	s.Table, s.Order = arrange(tasks, how)
	s.Columns = s.Table.Shown()
	if len(s.Table.Metrics) > 0 {
		s.bringForward(leaderboard.Column{Kind: leaderboard.Metric, Name: s.Table.Metrics[0]})
	}
	s.spreads = map[string]*view.Spread{}
	for _, key := range s.Table.Keys {
		s.spreads[key] = spreadOf(s.Table.Rows, key)
	}
	s.Verdict = s.Table.Verdict(s.Text)
	s.Widest = make([]string, len(s.Columns))
	for at, row := range s.Table.Rows {
		s.rows[row.Index] = row
		if len(s.leaders) < 3 && row.State != api.Rejected {
			s.leaders = append(s.leaders, row)
		}
		// Writing out every cell of a long table would cost more than reading it did.
		if at%(len(s.Table.Rows)/500+1) != 0 && at != len(s.Table.Rows)-1 {
			continue
		}
		for i, c := range s.Columns {
			if text := s.Text(row, c); len(text) > len(s.Widest[i]) {
				s.Widest[i] = text
			}
		}
	}
	return s
}

// longValue is the length from which a value would push the metrics out of sight.
const longValue = 24

// Text is a cell as it is shown.
func (s *Standings) Text(row *leaderboard.Row, c leaderboard.Column) string {
	text, spread := row.Text(c), s.spreads[c.Name]
	if c.Kind != leaderboard.Value || spread == nil {
		return text
	}
	if whole := spread.Whole(text); len(whole) < longValue {
		return whole
	}
	return spread.Brief(text)
}

func spreadOf(rows []*leaderboard.Row, key string) *view.Spread {
	if len(rows) == 0 || len(rows[0].Values[key]) < longValue && !strings.HasPrefix(rows[0].Values[key], "/") {
		return nil
	}
	var spread view.Spread
	for _, row := range rows {
		spread.Learn(row.Values[key])
	}
	return &spread
}

// bringForward keeps many values from pushing the main metric out of sight, and many metrics a mean's note.
func (s *Standings) bringForward(main leaderboard.Column) {
	move := func(c leaderboard.Column, to int) {
		if from := slices.Index(s.Columns, c); from > to {
			s.Columns = slices.Insert(slices.Delete(s.Columns, from, from+1), to, c)
		}
	}
	move(leaderboard.Column{Kind: leaderboard.Note}, slices.Index(s.Columns, main)+1)
	if len(s.Table.Keys) > 3 {
		move(main, 2)
	}
}
