// Package sharing finds the number of a run's tasks with which a card gets the most work done. It is pure: it is
// shown the cards and the time, and says how many tasks each card may have and which must stand still.
//
// A [Search] climbs from one task a card in trials, each of which compares a number with the next. It repeats the
// last two trials now and then, since a run's tasks may change.
package sharing

import (
	"math"
	"slices"
	"time"

	"drover/engine/internal/master/record"
)

// A View is a run's tasks on the cards of one model.
type View struct {
	Cards []Card
	// Most is how many tasks a card could have, and Limit says why no more.
	Most  int
	Limit record.ShareLimit
	// Waiting counts the tasks that could start.
	Waiting int
}

// A Card lists its tasks, the oldest first.
type Card struct {
	Key   string
	Tasks []Task
}

// A Task is an attempt on a card.
type Task struct {
	ID int
	// Length is how long it is expected to run in all, or else how long it has run.
	Length   time.Duration
	Odometer Odometer
	// Peak is the most memory that it has used, and Steady how long that has hardly grown.
	Peak   int64
	Steady time.Duration
	// Paused says that it stands still for a reason that is not the search's.
	Paused bool
}

const (
	// clearGain is the least by which one more task must speed up a card.
	clearGain = 1.05
	// A long task is measured by its progress, and is suspended when it is one too many. Others are left to end.
	long = 2 * time.Minute
	// Trials cost speed, so the rest after them is this many times as long as they took. It doubles up to longestRest.
	firstRest, longestRest = 8, 32
	// What is remembered is checked after so many successes, or after so long if progress shows the speed.
	trustedTasks, trustedTime = 100, 5 * time.Minute
	// A new number is judged on weaker evidence once its trial has had one in so many of the waiting tasks.
	tasksPerTrial = 20
	// calmTasks is how many successes without an OOM allow one more task again.
	calmTasks = 100
)

// A Search is for one run and one model of card.
type Search struct {
	share  record.Share
	memory memory
	lives  map[int]*life
	// surplus holds the tasks that must stand still.
	surplus map[int]bool
	// most is the highest number that is possible now. late is set when too few tasks wait to make up for a bad trial.
	most int
	late bool

	trial *trial
	// scatter is how much the tasks of the last trial differed.
	scatter scatter
	// recheck, unless zero, is the lower number of a trial to repeat.
	recheck int
	// spent is the time in trials since the last rest, which lasts until wake.
	spent, wake time.Duration
	rest        int
	// trusting is set until what was known at the start has been checked.
	trusting        bool
	successes, calm int
}

// New begins with what an earlier run or an earlier master has found, which may be nothing.
func New(known record.Share, now time.Duration) *Search {
	return &Search{
		share: known, memory: memory{earlier: known.Peak, known: known.Peak > 0}, most: max(known.Best, 1),
		rest: firstRest, trusting: len(known.Gains) > 0, wake: now + trustedTime,
	}
}

// Share returns the findings.
func (s *Search) Share() record.Share { return s.share }

// Trying reports whether a trial is under way, in which a surplus task will soon go on.
func (s *Search) Trying() bool { return s.trial != nil }

// Surplus reports whether a task must stand still.
func (s *Search) Surplus(id int) bool { return s.surplus[id] }

// Memory is what to promise each task. It is zero while that is unknown.
func (s *Search) Memory() int64 { return Promise(s.share.Peak) }

// Admits is the number of tasks up to which more may start on a card.
func (s *Search) Admits(card string) int {
	if s.trial == nil || s.late {
		return s.best()
	}
	return s.trial.level(card)
}

// fastest is the number beyond which no trial has shown a gain.
func (s *Search) fastest() int {
	if at := slices.IndexFunc(s.share.Gains, func(gain float64) bool { return gain <= clearGain }); at >= 0 {
		return at + 1
	}
	return len(s.share.Gains) + 1
}

func (s *Search) best() int { return min(s.fastest(), s.most) }

// Measure takes the tasks' memory, from which the caller works out [View.Most].
func (s *Search) Measure(cards []Card) { s.share.Peak = s.memory.peak(cards) }

// Idle takes the place of Observe while the run has no task on such a card.
func (s *Search) Idle() {
	s.Measure(nil)
	clear(s.lives)
	clear(s.surplus)
}

// Observe is called whenever a task has started or ended, and about once a second.
func (s *Search) Observe(now time.Duration, v View) {
	limit := v.Limit
	s.most = max(v.Most, 1)
	if ceiling := s.share.Ceiling; ceiling > 0 && ceiling <= s.most {
		s.most, limit = ceiling, record.LimitOOM
	}
	steered := slices.ContainsFunc(v.Cards, Card.steered)
	if s.trial != nil {
		s.trial.observe(v.Cards, s.surplus)
		s.judge(now, v.Waiting)
	}
	if s.trial == nil && s.share.Peak > 0 {
		s.plan(now, steered, v.Cards)
	}
	// A task cannot change cards. Near the end, one that a trial has put on a busy card could have had an idle one.
	others := len(v.Cards) - 1
	if s.trial != nil && !steered {
		others *= s.trial.low + 1
	}
	s.late = s.successes > 0 && v.Waiting < others
	s.chooseSurplus(v.Cards)
	s.follow(now, v.Cards)

	s.share.Best, s.share.Limit = s.best(), 0
	switch fastest := s.fastest(); {
	case s.share.Peak == 0:
	case fastest <= len(s.share.Gains) && fastest <= s.most:
		s.share.Limit = record.LimitSpeed
	case fastest >= s.most:
		s.share.Limit = limit
	}
}

// judge ends the trial if it has a result, or can no longer be carried out.
func (s *Search) judge(now time.Duration, waiting int) {
	t := s.trial
	budget := math.MaxInt
	if t.low > len(s.share.Gains) {
		budget = waiting / tasksPerTrial
	}
	r := t.weigh(s.lives, budget)
	if !r.decided && t.low < s.most {
		return
	}
	s.trial, s.spent, s.scatter = nil, s.spent+now-t.began, t.scatter
	if !r.decided {
		return
	}
	gain := r.gain
	s.share.Rough = r.rough && gain > clearGain || s.share.Rough && t.low > 1
	// A number that was in use has been checked against the one below. The next check leads on from the result.
	if t.low < s.fastest() {
		s.recheck = t.low - 1
		if gain > clearGain {
			s.recheck = t.low + 1
		}
	}
	gains := slices.Clone(s.share.Gains)
	if t.low <= len(gains) && (gains[t.low-1] > clearGain) == (gain > clearGain) {
		gains[t.low-1] = math.Sqrt(gains[t.low-1] * gain)
	} else {
		gains = append(gains[:t.low-1], gain)
	}
	s.share.Gains = gains
}

// plan begins the next trial, if one is due.
func (s *Search) plan(now time.Duration, steered bool, cards []Card) {
	low := s.recheck
	s.recheck = 0
	switch fastest := s.fastest(); {
	case low > 0 && low < s.most:
	case fastest > len(s.share.Gains) && fastest < s.most:
		low = fastest
	case s.spent > 0:
		s.wake, s.spent = now+s.spent*time.Duration(s.rest), 0
		s.rest, s.trusting = min(2*s.rest, longestRest), false
		return
	case s.most > 1 && (now >= s.wake && (steered || !s.trusting) || s.trusting && s.successes >= trustedTasks):
		low = max(s.best()-1, 1)
	default:
		return
	}
	s.trial = &trial{low: low, began: now, cards: map[string]*phase{}, earlier: s.scatter}
	s.trial.observe(cards, s.surplus)
}

func (s *Search) chooseSurplus(cards []Card) {
	clear(s.surplus)
	for _, card := range cards {
		keep := s.fastest()
		if s.trial != nil && card.steered() {
			keep = s.trial.level(card.Key)
		} else if s.trial != nil {
			keep = max(keep, s.trial.low+1)
		}
		if len(card.Tasks) <= keep || !slices.ContainsFunc(card.Tasks, Task.long) {
			continue
		}
		if s.surplus == nil {
			s.surplus = map[int]bool{}
		}
		for _, t := range card.Tasks {
			if t.Paused {
				continue
			}
			keep--
			s.surplus[t.ID] = keep < 0
		}
	}
}

// Succeeded takes a task's success. The peak is zero if it is unknown, or says nothing about other tasks.
func (s *Search) Succeeded(now time.Duration, id int, weight float64, took time.Duration, peak int64) {
	s.memory.add(peak)
	s.successes++
	s.calm++
	if s.share.Ceiling > 0 && s.calm >= calmTasks {
		s.share.Ceiling, s.calm = s.share.Ceiling+1, 0
	}
	if l := s.lives[id]; l != nil && s.trial != nil {
		l.advance(now)
		s.trial.completed(l, weight, took)
	}
	delete(s.lives, id)
}

// Overflowed takes a task's OOM. If the task has had company, fewer tasks share a card from now on.
func (s *Search) Overflowed(id int) {
	if l := s.lives[id]; l != nil && l.most > 1 && (s.share.Ceiling == 0 || l.most <= s.share.Ceiling) {
		s.share.Ceiling, s.calm = l.most-1, 0
	}
}

func (t Task) long() bool { return t.Length >= long }

// steady reports whether a task is past its start, and shows its speed by its progress.
func (t Task) steady() bool { return t.long() && t.Odometer.Marks >= 2 }

func (c Card) steered() bool { return slices.ContainsFunc(c.Tasks, Task.steady) }
