package record

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func rows(t *Table) (all []Task) {
	for span := range t.Spans() {
		all = append(all, slices.Repeat([]Task{span.Task}, span.Count)...)
	}
	return all
}

func TestTableBehavesLikeASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table, copied Table
	var model, copiedModel []Task
	for step := range 200 {
		if step%20 == 0 {
			model = append(model, make([]Task, 1+random.IntN(2*pageSize))...)
			table.Grow(len(model), 1)
			copied, copiedModel = table.Copy(), slices.Clone(model)
		}
		first := random.IntN(len(model))
		count := 1 + random.IntN(len(model)-first)>>random.IntN(12)
		row := Task{Status: Status(random.IntN(int(statuses))), Serial: uint32(step)}
		table.Set(first, count, row)
		copy(model[first:], slices.Repeat([]Task{row}, count))

		if !slices.Equal(rows(&table), model) || !slices.Equal(rows(&copied), copiedModel) {
			t.Fatalf("step %d: the table or its copy differs from the model", step)
		}
		var counts [statuses]int
		for _, row := range model {
			counts[row.Status]++
		}
		if counts != table.counts {
			t.Fatalf("step %d: counts %v, want %v", step, table.counts, counts)
		}
	}
}

func TestCancellingTenMillionTasksTakesNoRows(t *testing.T) {
	var table Table
	table.Grow(10_000_000, 1)
	for span := range table.Spans() {
		table.Set(span.First, span.Count, Task{Status: Cancelled})
	}
	filled := 0
	for _, p := range table.tasks.pages {
		filled += len(p.rows)
	}
	if table.Count(Cancelled) != table.Len() || filled > pageSize {
		t.Fatalf("%d cancelled, %d rows in memory", table.Count(Cancelled), filled)
	}
}
