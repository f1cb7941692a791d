package sharing

import (
	"maps"
	"math"
	"slices"
	"time"
)

// A trial compares low tasks on a card with one more. Each card changes between the two numbers, and every other card
// begins with the higher one. So neither a slow card nor a drift in the tasks favours a number.
//
// Long tasks are compared with themselves, by their progress before and after a change, which cancels their sizes.
// Others are compared with each other, by how long they took.
type trial struct {
	low   int
	began time.Duration
	cards map[string]*phase
	// pairs holds the logarithm of the gain that each change has shown.
	pairs []float64
	ends  []end
	// scatter is that of the ends, together with the earlier one from the trial before.
	scatter, earlier scatter
	// news is set when there is evidence that has not been weighed.
	news bool
}

// A phase is a card's time with one number.
type phase struct {
	level, successes int
	// window holds where each task stood when all had become steady. before holds their speeds in the last phase.
	window map[int]*stretch
	before map[int]float64
}

// A stretch begins at a task's first advance in a window, since only the times of advances are exact.
type stretch struct {
	from  Odometer
	begun bool
}

// An end is a task's success. crowd and cost are the logarithms of its mean company and of its time per weight.
type end struct {
	began       time.Duration
	crowd, cost float64
}

func (t *trial) level(card string) int {
	if p := t.cards[card]; p != nil {
		return p.level
	}
	return t.low
}

func (t *trial) change(p *phase, speeds map[int]float64) {
	*p = phase{level: 2*t.low + 1 - p.level, before: speeds}
}

// span is the logarithm of the gain if tasks did not slow each other at all.
func (t *trial) span() float64 { return math.Log(float64(t.low+1) / float64(t.low)) }

func (t *trial) observe(cards []Card, surplus map[int]bool) {
	for _, card := range cards {
		p := t.cards[card.Key]
		if p == nil {
			p = &phase{level: t.low + 1 - len(t.cards)%2}
			t.cards[card.Key] = p
		}
		if speeds := p.measure(card.running(surplus)); speeds != nil {
			t.compare(p, speeds)
			t.change(p, speeds)
		}
	}
}

// measure returns the tasks' speeds once a window is complete.
func (p *phase) measure(running []Task) map[int]float64 {
	if len(running) != p.level || slices.ContainsFunc(running, func(t Task) bool { return !t.steady() }) {
		p.window = nil
		return nil
	}
	if slices.ContainsFunc(running, func(t Task) bool { return p.window[t.ID] == nil }) {
		p.window = map[int]*stretch{}
		for _, t := range running {
			p.window[t.ID] = &stretch{from: t.Odometer}
		}
	}
	speeds := map[int]float64{}
	for _, t := range running {
		s := p.window[t.ID]
		if !s.begun && t.Odometer.Marks > s.from.Marks {
			*s = stretch{t.Odometer, true}
		}
		const shortest, longest = 5 * time.Second, 20 * time.Second
		if took := t.Odometer.At - s.from.At; s.begun && took >= min(max(t.Length/100, shortest), longest) {
			speeds[t.ID] = (t.Odometer.Done - s.from.Done) / took.Seconds()
		}
	}
	if len(speeds) < len(running) {
		return nil
	}
	return speeds
}

// compare takes the speeds of the tasks that ran in both this phase and the last.
func (t *trial) compare(p *phase, speeds map[int]float64) {
	var sum, count float64
	for _, id := range slices.Sorted(maps.Keys(speeds)) {
		if p.before[id] > 0 && speeds[id] > 0 {
			sum, count = sum+math.Log(speeds[id]/p.before[id]), count+1
		}
	}
	if count == 0 {
		return
	}
	if p.level == t.low {
		sum = -sum
	}
	t.pairs, t.news = append(t.pairs, t.span()+sum/count), true
}

func (t *trial) completed(l *life, weight float64, took time.Duration) {
	t.news = true
	if p := t.cards[l.card]; p != nil {
		p.successes++
		if p.successes >= 2*p.level+1 {
			t.change(p, nil)
		}
	}
	// The tasks that were under way when the trial began are longer than most, unless they had only just started.
	lived := l.seen - l.began
	if l.interrupted || weight <= 0 || took <= 0 || lived <= 0 || t.began-l.began > took/5 || took > 2*lived {
		return
	}
	const slack = 0.2
	if crowd := l.area / lived.Seconds(); crowd > float64(t.low)-slack && crowd < float64(t.low+1)+slack {
		t.ends = t.ends[max(len(t.ends)+1-mostEnds, 0):]
		t.ends = append(t.ends, end{l.began, math.Log(crowd), math.Log(took.Seconds() / weight)})
	}
}

// A result is the speed with the higher number over that with the lower. It is rough if it rests on too few tasks.
type result struct {
	gain           float64
	decided, rough bool
}

// weigh decides the trial once the evidence is clear, or fairly clear if the trial has used up its budget of tasks.
func (t *trial) weigh(running map[int]*life, budget int) result {
	if !t.news {
		return result{}
	}
	t.news = false
	// A card cannot gain more than if its tasks did not notice each other.
	gain := func(e estimate) float64 { return math.Exp(min(e.gain, t.span())) }
	var byEnds estimate
	byEnds, t.scatter = fromEnds(t.unbiased(running), t.span(), t.earlier)
	switch byPairs := fromPairs(t.pairs); {
	case byPairs.decisive(t.span()):
		return result{gain(byPairs), true, false}
	case byEnds.decisive(t.span()):
		return result{gain(byEnds), true, false}
	}
	return result{gain(byEnds), len(t.ends) >= budget && byEnds.likely(), true}
}

// unbiased leaves out the tasks that have overtaken one which still runs, since the first to end are the short ones.
// One straggler must not hold up the trial, though.
func (t *trial) unbiased(running map[int]*life) []end {
	ends := t.ends
	oldest := time.Duration(math.MaxInt64)
	for _, l := range running {
		if l.began >= t.began && !l.interrupted {
			oldest = min(oldest, l.began)
		}
	}
	before := slices.DeleteFunc(slices.Clone(ends), func(e end) bool { return e.began >= oldest })
	if len(ends)-len(before) > 4*len(running) || len(ends) == mostEnds {
		return ends
	}
	return before
}
