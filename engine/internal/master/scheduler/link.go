package scheduler

import (
	"fmt"
	"slices"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/runfile"
)

// A link ties the tasks of one step to those of the steps before and after it. All of it follows from the rows.
type link struct {
	*run
	step *runfile.Step
	// number is the step's place in the run.
	number int
	// in holds an edge from each step that it follows or takes inputs from, and out those that start here.
	in, out []*edge
	tasks   []linked
	// due lists the tasks that the flow must look at.
	due []int32
	// barred counts the waiting tasks that may not start, and open those whose results are not final.
	barred, open int
	// inputsAtStart holds, for a step with every, how many inputs each task had at its latest start.
	inputsAtStart map[int]int
}

type linked struct {
	offer
	due, allowed, barred bool
}

// An offer is what a task has for the tasks after it.
type offer struct {
	kind offerKind
	// serial is that of the attempt which made its result.
	serial uint32
}

type offerKind uint8

const (
	offersLater offerKind = iota
	offersResult
	// offersInterim is for a result that will be made again once more inputs have come.
	offersInterim
	offersRejection
	offersStop
	offersFailure
	offerKinds
)

// An edge joins the tasks of two steps in groups, which share their values of the keys that both steps have.
type edge struct {
	from, to *link
	keys     []string
	// direct is set if the later step follows the earlier, and single if a group has just one earlier task.
	direct, single bool
	groups         []group
	byKey          map[string]int32
	// The group of each earlier and of each later task.
	ofEarlier, ofLater []int32
}

type group struct {
	earlier, later []int32
	count          [offerKinds]int32
	// sum is a checksum of the results on offer, in any order.
	sum uint64
}

func newLink(r *run, number int) *link {
	l := &link{run: r, step: r.job().Step, number: number, inputsAtStart: map[int]int{}}
	names := slices.Clone(l.step.After)
	for _, in := range l.step.Inputs {
		names = append(names, in.Step)
	}
	for _, name := range names {
		if l.edgeFrom(name) != nil {
			continue
		}
		from := r.whole().step(name).link
		e := &edge{from: from, to: l, keys: from.step.SharedKeys(l.step), byKey: map[string]int32{}}
		e.direct, e.single = slices.Contains(l.step.After, name), len(e.keys) == len(from.step.Per)
		l.in, from.out = append(l.in, e), append(from.out, e)
	}
	return l
}

func (l *link) edgeFrom(name string) *edge {
	if at := slices.IndexFunc(l.in, func(e *edge) bool { return e.from.step.Name == name }); at >= 0 {
		return l.in[at]
	}
	return nil
}

// groupOf returns the group of a task at either end, which it makes if it is new.
func (e *edge) groupOf(l *link, task int) int32 {
	at := int32(task)
	if !e.single || len(e.keys) < len(e.to.step.Per) {
		key := l.job().Group(task, e.keys)
		if _, known := e.byKey[key]; !known {
			e.byKey[key] = int32(len(e.byKey))
		}
		at = e.byKey[key]
	}
	for int(at) >= len(e.groups) {
		e.groups = append(e.groups, group{})
	}
	return at
}

// grow takes in the tasks that the step has gained.
func (l *link) grow() {
	for task := len(l.tasks); task < l.TaskCount(); task++ {
		l.tasks = append(l.tasks, linked{})
		l.open++
		l.touch(task)
		for _, e := range l.in {
			at := e.groupOf(l, task)
			e.ofLater, e.groups[at].later = append(e.ofLater, at), append(e.groups[at].later, int32(task))
		}
		for _, e := range l.out {
			at := e.groupOf(l, task)
			g := &e.groups[at]
			e.ofEarlier, g.earlier = append(e.ofEarlier, at), append(g.earlier, int32(task))
			g.count[offersLater]++
			if g.count[offersLater] == 1 {
				e.touchLater(g)
			}
		}
	}
}

func (e *edge) touchLater(g *group) {
	for _, task := range g.later {
		e.to.touch(int(task))
	}
}

// touch has the flow look at a task.
func (l *link) touch(task int) {
	if task < len(l.tasks) && !l.tasks[task].due {
		l.tasks[task].due, l.due = true, append(l.due, int32(task))
		l.s.stale.placement = true // for another round of the flush
	}
}

func (l *link) touchAll() {
	for task := range l.tasks {
		l.touch(task)
	}
}

func (l *link) statusOf(task int) record.Status {
	if l.job().GangSize > 0 {
		return countMembers(l.run, task).fate()
	}
	return l.Tasks.Get(task).Status
}

// upstream sums up the tasks that one task follows.
type upstream struct {
	// open says that some have not ended, or are still to come. good counts the results.
	open  bool
	good  int
	basis uint64
	// drop, if set, is the task's fate, since one that it needs has no result.
	drop   taskMove
	reason string
}

func (l *link) before(task int) (u upstream) {
	for _, e := range l.in {
		if !e.direct {
			continue
		}
		g := &e.groups[e.ofLater[task]]
		growing := l.whole().Watching && followsWatch(e.from.run) && !followsWatch(l.run)
		u.open = u.open || growing || g.count[offersLater]+g.count[offersInterim] > 0
		u.good, u.basis = u.good+int(g.count[offersResult]+g.count[offersInterim]), u.basis+g.sum
		needed := e.single && (!l.step.Partial || slices.Contains(l.step.Inputs, runfile.Input{Step: e.from.step.Name}))
		switch {
		case g.count[offersFailure] > 0 && (needed || !l.step.Partial):
			u.drop, u.reason = taskCancelled, e.blame(g, "did not succeed")
		case !e.single || u.drop != "":
		case g.count[offersRejection] > 0:
			u.drop, u.reason = taskRejected, e.blame(g, "was rejected")
		case g.count[offersStop] > 0:
			u.drop, u.reason = taskStopped, e.blame(g, "was stopped")
		}
	}
	return u
}

// blame names the task before that has no result.
func (e *edge) blame(g *group, what string) string {
	if e.single {
		return fmt.Sprintf("%s before it %s", e.from.taskName(int(g.earlier[0])), what)
	}
	return fmt.Sprintf("a task of step %s before it %s; with partial = true it goes on without", e.from.step.Name, what)
}

func (l *link) allow(task int, allowed bool) {
	t := &l.tasks[task]
	barred := !allowed && l.Tasks.Get(task).Status == waiting
	if barred && !t.barred {
		l.barred++
	} else if t.barred && !barred {
		l.barred--
	}
	t.allowed, t.barred = allowed, barred
	if allowed {
		l.queue.add(task)
	}
}

func (l *link) offerOf(task int, before upstream) offer {
	row := l.Tasks.Get(task)
	switch status := l.statusOf(task); {
	case row.Retired || status == stopped:
		return offer{kind: offersStop}
	case status == rejected && (!before.open || before.drop != ""):
		return offer{kind: offersRejection}
	case status == failed || status == cancelled:
		return offer{kind: offersFailure}
	case status != succeeded || l.job().Gang && l.Tasks.Count(succeeded) < l.Tasks.Len():
		return offer{kind: offersLater}
	case before.open:
		return offer{offersInterim, row.Serial}
	}
	return offer{offersResult, row.Serial}
}

func (o offer) usable() bool { return o.kind == offersResult || o.kind == offersInterim }

func (o offer) final() bool { return o.kind != offersLater && o.kind != offersInterim }

// checksum stands for one result of one task. Sums of it are stored, so it never changes.
func (o offer) checksum(step api.RunID, task int) uint64 {
	if !o.usable() {
		return 0
	}
	mix := func(x uint64) uint64 {
		x = (x ^ x>>32) * 0x9e3779b97f4a7c15
		x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
		return x ^ x>>32
	}
	return mix(mix(uint64(step)) + uint64(task)<<32 + uint64(o.serial))
}

// pass tells the steps after it what a task now offers.
func (l *link) pass(task int, before upstream) {
	was, now := l.tasks[task].offer, l.offerOf(task, before)
	if was == now {
		return
	}
	l.tasks[task].offer = now
	if was.final() && !now.final() {
		l.open++
	} else if now.final() && !was.final() {
		l.open--
	}
	if l.job().Gang && was.usable() != now.usable() {
		l.touchAll() // its members offer their results all together
	}
	for _, e := range l.out {
		g := &e.groups[e.ofEarlier[task]]
		g.count[was.kind]--
		g.count[now.kind]++
		g.sum += now.checksum(l.ID, task) - was.checksum(l.ID, task)
		// One more result among many to come changes nothing yet.
		stillWaiting := was.kind == offersLater && now.kind == offersResult && g.count[offersLater] > 0
		if e.direct && (!stillWaiting || e.to.step.Repeats()) {
			e.touchLater(g)
		}
	}
}
