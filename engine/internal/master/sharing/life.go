package sharing

import (
	"maps"
	"time"
)

// A life is the company that a task has had on its card.
type life struct {
	card        string
	began, seen time.Duration
	// crowd is the number of tasks that run there now, and area is its integral over time.
	crowd int
	area  float64
	// most is the highest number of tasks that have held memory there.
	most int
	// interrupted is set once it has stood still.
	interrupted bool
}

func (l *life) advance(now time.Duration) {
	l.area += float64(l.crowd) * (now - l.seen).Seconds()
	l.seen = now
}

// follow brings the lives up to date.
func (s *Search) follow(now time.Duration, cards []Card) {
	if s.lives == nil {
		s.lives = map[int]*life{}
	}
	present := make(map[int]bool, len(s.lives))
	for _, card := range cards {
		crowd := len(card.running(s.surplus))
		for _, t := range card.Tasks {
			l := s.lives[t.ID]
			if l == nil {
				l = &life{card: card.Key, began: now, seen: now}
				s.lives[t.ID] = l
			}
			l.advance(now)
			l.crowd, l.most = crowd, max(l.most, len(card.Tasks))
			l.interrupted = l.interrupted || t.Paused || s.surplus[t.ID]
			present[t.ID] = true
		}
	}
	maps.DeleteFunc(s.lives, func(id int, _ *life) bool { return !present[id] })
}

func (c Card) running(surplus map[int]bool) (tasks []Task) {
	for _, t := range c.Tasks {
		if !t.Paused && !surplus[t.ID] {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// An Odometer adds up a task's progress. Unlike a bar it never goes back, so it also serves for a bar per epoch.
type Odometer struct {
	// Done is the sum when the task had run for At, and Marks counts its advances.
	Done  float64
	At    time.Duration
	Marks int

	fraction float64
}

// Take reads a bar, at a time in the task's own run.
func (o *Odometer) Take(fraction float64, at time.Duration) {
	step := fraction - o.fraction
	if step < 0 {
		step = fraction
	}
	o.fraction = fraction
	if step > 0 {
		o.Done, o.At, o.Marks = o.Done+step, at, o.Marks+1
	}
}
