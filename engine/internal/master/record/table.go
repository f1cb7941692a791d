package record

import (
	"iter"
	"slices"

	"drover/engine/internal/protocol/ranks"
)

const pageSize = 1024

// A Table holds a run's tasks by index. Untouched tasks take no memory, nor do
// pages of equal ones, and a copy costs a few words per page.
type Table struct {
	// members holds the rows from [ranks.FirstMember] on, and tasks those from 0 on.
	tasks, members section
	counts         [statuses]int

	held, warned, skipped int
}

type section struct {
	size  int
	pages []page
}

type page struct {
	// rows is nil while every task of the page equals all.
	rows []Task
	all  Task
	// shared is set while a copy of the table may read rows.
	shared bool
}

// Len is the number of rows.
func (t *Table) Len() int { return t.tasks.size + t.members.size }

// Has reports whether the table has a row with that index.
func (t *Table) Has(index int) bool {
	s, at := t.find(index)
	return at >= 0 && at < s.size
}

// find returns the section with a row, and the row's place in it.
func (t *Table) find(index int) (*section, int) {
	if index >= ranks.FirstMember {
		return &t.members, index - ranks.FirstMember
	}
	return &t.tasks, index
}

// Count is the number of tasks with a status.
func (t *Table) Count(s Status) int { return t.counts[s] }

// Open is the number of tasks that are waiting or active.
func (t *Table) Open() int { return t.counts[Waiting] + t.counts[Active] }

// Held is the number of tasks that are paused one by one.
func (t *Table) Held() int { return t.held }

// Warned is the number of tasks with a warning.
func (t *Table) Warned() int { return t.warned }

// Skipped is the number of tasks that count as done without having run.
func (t *Table) Skipped() int { return t.skipped }

// Grow adds waiting rows until there are that many tasks, each a gang of that size.
func (t *Table) Grow(tasks, gangSize int) {
	had := t.Len()
	t.tasks.grow(tasks)
	t.members.grow(tasks * (gangSize - 1))
	t.counts[Waiting] += t.Len() - had
}

func (s *section) grow(size int) {
	s.size = max(s.size, size)
	s.pages = append(s.pages, make([]page, (s.size+pageSize-1)/pageSize-len(s.pages))...)
}

// Get returns a task's row.
func (t *Table) Get(index int) Task {
	s, at := t.find(index)
	return s.get(at)
}

func (s *section) get(index int) Task {
	if p := &s.pages[index/pageSize]; p.rows != nil {
		return p.rows[index%pageSize]
	}
	return s.pages[index/pageSize].all
}

// Set gives count tasks, from first on, the same row.
func (t *Table) Set(first, count int, row Task) {
	s, index := t.find(first)
	for end := index + count; index < end; {
		p := &s.pages[index/pageSize]
		if p.rows == nil && index%pageSize == 0 && end-index >= pageSize {
			t.count(p.all, -pageSize)
			t.count(row, pageSize)
			p.all = row
			index += pageSize
			continue
		}
		if p.rows == nil {
			p.rows = slices.Repeat([]Task{p.all}, pageSize)
		} else if p.shared {
			p.rows = slices.Clone(p.rows)
		}
		p.shared = false
		t.count(p.rows[index%pageSize], -1)
		t.count(row, 1)
		p.rows[index%pageSize] = row
		index++
	}
}

func (t *Table) count(row Task, n int) {
	t.counts[row.Status] += n
	if row.Held {
		t.held += n
	}
	if row.Warned() {
		t.warned += n
	}
	if row.Skipped() {
		t.skipped += n
	}
}

// Copy returns a copy that later changes to the table do not affect.
func (t *Table) Copy() Table {
	c := *t
	c.tasks, c.members = t.tasks.copy(), t.members.copy()
	return c
}

func (s *section) copy() section {
	for i := range s.pages {
		s.pages[i].shared = true
	}
	return section{s.size, slices.Clone(s.pages)}
}

// A Span is Count neighbouring tasks with the same row.
type Span struct {
	_            struct{} `cbor:",toarray"`
	First, Count int
	Task         Task
}

// Where yields the indices of the tasks whose rows pass a test. The loop may set the task that it is given.
func (t *Table) Where(test func(Task) bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		for span := range t.Spans() {
			for index := span.First; test(span.Task) && index < span.First+span.Count; index++ {
				if !yield(index) {
					return
				}
			}
		}
	}
}

// Spans yields all tasks in order. The loop may set the span that it is given.
func (t *Table) Spans() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		_ = t.tasks.spans(0, yield) && t.members.spans(ranks.FirstMember, yield)
	}
}

func (s *section) spans(offset int, yield func(Span) bool) (goOn bool) {
	for index := 0; index < s.size; {
		first, row := index, s.get(index)
		for index < s.size && s.get(index) == row {
			index++
			if s.pages[(index-1)/pageSize].rows == nil {
				index = min(s.size, (index+pageSize-1)/pageSize*pageSize)
			}
		}
		if !yield(Span{First: offset + first, Count: index - first, Task: row}) {
			return false
		}
	}
	return true
}
