package scheduler

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/observe/series"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// diamond has a step for all items, two branches for each item, a step for each value of a, and one that gathers all.
const diamond = `
tasks.a = [0, 1]
tasks.b = [0, 1, 2]
step = [
  { name = "first", per = [] },
  { name = "judge", keep = "loss < 5" },
  { name = "left", gang = GANG },
  { name = "right", after = ["judge"] },
  { name = "join", after = ["left", "right"], per = ["a"], command = "true {{left.list}}" },
  { name = "last", per = [], every = 1, command = "true {{join.list}}" },
]
`

func stepOrders(order *record.Order, r *run) (orders []*record.Order) {
	for i := range order.Job.Steps {
		job := order.Job.StepJob(i)
		step := &record.Order{Job: job}
		if r != nil {
			step = r.step(job.Step.Name).Order.Revised(job, nil, time.Time{})
		}
		orders = append(orders, step)
	}
	return orders
}

// TestRandomFlows changes cut-offs, adds values and outdates tasks among crashes and failures. In the end each result
// must have been made from the latest results before it, of just the items that the cut-off keeps.
func TestRandomFlows(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := pipeline{saw: map[messages.AttemptID]string{}}
			p.history = history{world: newWorld(t), Rand: rand.New(rand.NewPCG(uint64(seed), 3))}
			p.play()
		})
	}
}

type pipeline struct {
	history
	id api.RunID
	// saw holds the results that each attempt started from.
	saw map[messages.AttemptID]string
}

func (p *pipeline) play() {
	p.settings.Timeouts = timeouts.Values{timeouts.WorkerLost: time.Second}
	p.crash()
	p.join(3)
	p.join(2)
	failing := true
	p.behave = func(s messages.Start) behaviour {
		b := behaviour{work: time.Duration(10+p.IntN(300)) * time.Millisecond}
		b.end.Metrics = []series.Metric{{Name: "loss", Value: float64(s.ID.Index)}}
		if failing && p.oneIn(12) {
			b.end.Outcome = messages.Failed
		}
		return b
	}
	p.onFlush = p.noteStarts
	p.id = p.submitFile(strings.Replace(diamond, "GANG", []string{"false", "2"}[p.IntN(2)], 1))
	for range 400 {
		p.tick()
		p.meddle()
		p.exchange()
		if p.oneIn(2) {
			p.sync()
		}
		p.checkBookings()
	}
	failing = false
	for tries := 0; p.run().Outcome != api.Succeeded; tries++ {
		for _, sw := range p.workers {
			_ = p.Fleet.Control(api.WorkerControl{Worker: sw.id, Action: api.Enable})
		}
		for _, action := range []api.Action{api.Retry, api.Resume} {
			_ = p.Runs.Control(api.Control{Run: p.id, Action: action}, nil)
		}
		p.pass(time.Second)
		if tries > 100 {
			p.Fatalf("the run does not succeed: %+v", *summaryOf(p.run()).Steps)
		}
	}
	p.checkResults()
}

func (p *pipeline) run() *run { return p.Runs.byID[p.id] }

// resultsBefore describes the results that a task should start from now.
func (p *pipeline) resultsBefore(step *run, task int) (text string) {
	for _, name := range step.job().Step.After {
		before := p.run().step(name)
		keys := before.job().Step.SharedKeys(step.job().Step)
		for index := range before.TaskCount() {
			if row := before.Tasks.Get(index); row.Status == succeeded && before.job().Group(index, keys) == step.job().Group(task, keys) {
				text += fmt.Sprint(name, index, ".", row.Serial, " ")
			}
		}
	}
	return text
}

func (p *pipeline) noteStarts(out Output) {
	for _, message := range out.Messages {
		for _, s := range message.Starts {
			step := p.Runs.byID[s.ID.Run]
			p.saw[s.ID] = p.resultsBefore(step, step.Layout().Task(s.ID.Index))
		}
	}
}

func (p *pipeline) meddle() {
	sw, step := p.workers[p.IntN(len(p.workers))], p.run().steps()[p.IntN(len(p.run().Steps))]
	switch p.IntN(90) {
	case 0:
		p.crash()
	case 1:
		p.compact()
	case 2:
		p.kill(sw)
		p.join(sw.slots)
	case 3, 4:
		p.make(p.revision(p.id, fmt.Sprint("set step.judge.keep=loss < ", p.IntN(9))), nil)
	case 5:
		p.make(p.revision(p.id, fmt.Sprintf("add %c=%d", 'a'+p.IntN(2), p.IntN(4))), nil)
	case 6, 7:
		p.make(p.revision(p.id), step)
	case 8, 9, 10:
		actions := []api.Action{api.Retry, api.Retry, api.Resume, api.Resume, api.Pause, api.Cancel}
		_ = p.Runs.Control(api.Control{Run: p.id, Action: actions[p.IntN(len(actions))]}, nil) // some make no sense now
	}
}

// make makes a change, which also outdates a task of a step if one is given.
func (p *pipeline) make(c Change, outdated *run) {
	c.Reopen = true
	for i, step := range p.run().steps() {
		part := Change{Run: step.ID, Base: step.Order}
		if c.Order != nil {
			part.Order = stepOrders(c.Order, p.run())[i]
		}
		if step == outdated {
			part.Outdated = map[int]string{p.IntN(step.TaskCount()): "its command changed"}
		}
		c.Steps = append(c.Steps, part)
	}
	_, _ = p.Runs.Change(c, nil) // it is refused while the run is stopping
}

func (p *pipeline) checkResults() {
	p.sync()
	p.crash()
	limit, _ := strconv.Atoi(strings.TrimPrefix(p.run().step("judge").job().Keep, "loss < "))
	for _, step := range p.run().steps() {
		for task := range step.TaskCount() {
			row, want := step.Tasks.Get(task), succeeded
			if len(step.job().Axes) == 2 && task >= limit {
				want = rejected
			}
			saw, due := p.saw[step.attemptID(task)], p.resultsBefore(step, task)
			if row.Status != want || want == succeeded && saw != due {
				p.Fatalf("%s is %s from %q, and should be %s from %q", step.taskName(task), row.Status.State(), saw, want.State(), due)
			}
		}
	}
}
