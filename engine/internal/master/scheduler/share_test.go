package scheduler

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/runfile"
)

func wantReceipt(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, words := range want {
		if !strings.Contains(got, words) {
			t.Errorf("%q lacks %q", got, words)
		}
	}
}

func steadily(memory int64) func(int, float64) int64 {
	return func(int, float64) int64 { return memory }
}

func TestAutoFindsTheFastestNumberDespiteNoise(t *testing.T) {
	for name, tc := range map[string]struct {
		speeds []float64
		best   int
	}{"scales": {scales, 4}, "gainless": {gainless, 1}, "thrashes": {thrashes, 2}} {
		for length, l := range map[string]load{"short": shortTasks(tc.speeds), "long": longTasks(tc.speeds)} {
			t.Run(name+"/"+length, func(t *testing.T) {
				for seed := range uint64(4) {
					b := newLab(t, l, seed, 64, cards(1+int(seed)%2*3, 24*gib)...)
					id := b.submit(100_000, auto())
					receipt := b.settle(id, 2*time.Hour)
					rows := b.report(id).Sharing
					chosen := rows[slices.IndexFunc(rows, func(s api.Sharing) bool { return s.Chosen })]
					// With start-up times, one more than the best may be as fast.
					speed := tc.speeds[min(chosen.PerGPU, len(tc.speeds))-1]
					if speed < 0.97*tc.speeds[tc.best-1] || math.Abs(math.Log(chosen.Speed/speed)) > 0.3 {
						t.Errorf("seed %d: %s: %+v", seed, receipt, rows)
					}
				}
			})
		}
	}
}

func TestAutoTriesTwoNumbersAtOnceAndStepsBackWithoutWaitingForTasks(t *testing.T) {
	for _, checkpoint := range []*runfile.Checkpoint{nil, {Wait: time.Minute}} {
		b, job := newLab(t, longTasks(thrashes), 1, 64, cards(2, 24*gib)...), auto()
		job.Checkpoint = checkpoint
		id := b.submit(7, job)
		b.until("the cards differ", time.Minute, func() bool { least, most := b.crowds(); return least == 1 && most == 2 })
		wantReceipt(t, b.settle(id, 20*time.Minute), "2 per GPU: 1.", "3 are not clearly faster")
		b.step()
		b.step()
		counts, held := summaryOf(b.Runs.byID[id]).Counts, len(b.workers[0].queue)
		if least, most := b.crowds(); least != 2 || most != 2 || counts.Running != 4 || counts.Succeeded > 0 {
			t.Fatalf("cards run %d to %d tasks: %+v", least, most, counts)
		}
		if checkpoint == nil {
			task := b.task(id, 4)
			wantReceipt(t, string(task.State)+" "+task.Reason, "waiting suspended")
		} else if held != 4 {
			t.Errorf("%d tasks hold memory, although they have checkpoints", held)
		}
		// A new master knows the number, and suspends the same tasks again.
		b.crash()
		for range 10 {
			b.step()
		}
		if least, most := b.crowds(); least != 2 || most != 2 || len(b.workers[0].queue) != held {
			t.Errorf("after a restart, cards run %d to %d tasks", least, most)
		}
		b.complete(id)
	}
}

func TestAutoNoticesWhenTheTasksChange(t *testing.T) {
	b := newLab(t, shortTasks(scales), 1, 64, cards(2, 16*gib)...)
	id := b.submit(1_000_000, auto())
	wantReceipt(t, b.settle(id, time.Hour), "4 per GPU", "no more fit, at 3.8 GiB each")
	b.speeds = thrashes
	b.until("it is back at two", 4*time.Hour, func() bool { return b.Runs.byID[id].Shares["model 0"].Best == 2 })
}

func TestAutoLearnsEachModelAndRemembersIt(t *testing.T) {
	good, poor := &simCard{total: 16 * gib, speed: 1}, &simCard{total: 16 * gib, speed: 2}
	l := shortTasks(scales)
	l.spread = 0.05
	b := newLab(t, l, 1, 64, good, poor)
	b.faster = map[*simCard][]float64{poor: thrashes}
	first := b.submit(400, auto())
	b.complete(first)
	wantReceipt(t, b.report(first).SharingNote, "model 1, 4 per GPU: 3.", "model 2, 2 per GPU: 1.")
	b.crash()
	b.step()
	for command, want := range map[string][2]int{"": {4, 2}, "another": {1, 1}} {
		job := auto()
		job.Command.Shell = command
		id := b.submit(6, job)
		b.step()
		if got := [2]int{len(b.on(b.workers[0], good)), len(b.on(b.workers[0], poor))}; got != want {
			t.Errorf("program %q starts with %v tasks on the cards, not %v", command, got, want)
		}
		b.complete(id)
	}
}

func TestAutoLeavesACardToAProgramThatTakesItWhole(t *testing.T) {
	l := shortTasks(scales)
	l.memory, l.startup = steadily(18*gib), time.Minute
	b := newLab(t, l, 1, 64, cards(1, 24*gib)...)
	id := b.submit(10, auto())
	b.complete(id)
	wantReceipt(t, b.report(id).SharingNote, "1 per GPU; no more fit")
	if most := b.Runs.byID[id].MostAtOnce; most != 1 {
		t.Errorf("%d ran at once", most)
	}
}

func TestALatePeakCostsNoRetryAndLowersTheNumber(t *testing.T) {
	l := longTasks(scales)
	l.work, l.spread = 20*time.Minute, 0.02
	l.memory = func(_ int, fraction float64) int64 {
		if fraction > 0.7 {
			return 10 * gib
		}
		return 5 * gib
	}
	b := newLab(t, l, 1, 64, cards(1, 24*gib)...)
	id := b.submit(12, auto())
	b.complete(id)
	wantReceipt(t, b.report(id).SharingNote, "2 per GPU")
	if b.ooms == 0 || b.ooms > 2 || len(b.started) != 12+b.ooms {
		t.Errorf("%d OOMs in %d attempts", b.ooms, len(b.started))
	}
	b.ooms = 0
	if b.complete(b.submit(6, auto())); b.ooms > 0 {
		t.Errorf("the next run has forgotten the peak: %d OOMs", b.ooms)
	}
}

func TestOneLargeTaskLowersTheNumberOnlyForAWhile(t *testing.T) {
	l := shortTasks(scales)
	l.memory = func(index int, _ float64) int64 { return map[bool]int64{false: 5 * gib, true: 20 * gib}[index == 500] }
	b := newLab(t, l, 1, 64, cards(1, 24*gib)...)
	id := b.submit(800, auto())
	b.until("it has run out", 3*time.Hour, func() bool { return b.ooms > 0 })
	wantReceipt(t, b.report(id).SharingNote, "3 per GPU", "more ran out of memory")
	b.complete(id)
	wantReceipt(t, b.report(id).SharingNote, "4 per GPU")
}

func TestTheReceiptNamesTheLimit(t *testing.T) {
	for words, limit := range map[string]func(*runfile.Job){
		"CPU slots":   func(j *runfile.Job) { j.Resources.CPUs = 4 },
		"per_gpu":     func(j *runfile.Job) { j.Resources.PerGPU = 2 },
		"max_running": func(j *runfile.Job) { j.MaxRunning = 4 },
	} {
		b, job := newLab(t, shortTasks(scales), 1, 16, cards(2, 24*gib)...), auto()
		limit(job)
		id := b.submit(150, job)
		b.complete(id)
		wantReceipt(t, b.report(id).SharingNote, "2 per GPU", words)
	}
}

func (b *lab) submitText(text string) api.RunID {
	job, err := runfile.Load(runfile.Source{Text: "command = 'true'\ncount = 20\n" + text, Dir: b.TempDir()}, noPanels{})
	b.check(err)
	return b.Runs.Submit(Submission{Order: &record.Order{Job: job}})
}

func TestFillingALiveRunActsAtOnce(t *testing.T) {
	for text, marks := range map[string]int{"": 0, "resources.gpu_memory = '20 GiB'": 1000} {
		l := longTasks(scales)
		l.marks = marks
		b := newLab(t, l, 1, 64, cards(1, 24*gib)...)
		id := b.submitText(text)
		b.until("filling is offered", time.Minute, func() bool { return b.report(id).Fill != "" })
		if b.now < l.startup {
			t.Errorf("filling was offered at %s, before the memory was known", b.now)
		}
		_, err := b.Runs.Change(b.revision(id, "set "+b.report(id).Fill), nil)
		b.check(err)
		b.step()
		if _, most := b.crowds(); most != 2 || b.report(id).Fill != "" {
			t.Errorf("the card has %d tasks: %+v", most, b.report(id).Run)
		}
	}
}

func TestPerGPUDividesACardOrLimitsIt(t *testing.T) {
	for text, want := range map[string]int{
		"resources.per_gpu = 3":                              3,
		"resources = { per_gpu = 3, gpu_memory = '4 GiB' }":  3,
		"resources = { per_gpu = 3, gpu_memory = '10 GiB' }": 2,
		"resources = { per_gpu = 3, gpus = 2 }":              3,
		"":                                                   1,
	} {
		b := newLab(t, longTasks(scales), 1, 64, cards(2, 24*gib)...)
		id := b.submitText(text)
		expect := func(when string, want int) {
			for range 4 {
				b.step()
			}
			if least, most := b.crowds(); least != want || most != want {
				t.Errorf("%q, %s: cards have %d to %d tasks, not %d", text, when, least, most, want)
			}
		}
		expect("at first", want)
		b.crash()
		expect("after a restart", want)
		if text == "" {
			_, err := b.Runs.Change(b.revision(id, "set per_gpu=4"), nil)
			b.check(err)
			expect("after set", 4)
		}
	}
}

func TestAutoKeepsItsCardsToItselfButGivesOthersATurn(t *testing.T) {
	b := newLab(t, shortTasks(scales), 1, 64, cards(2, 24*gib)...)
	b.settle(b.submit(100_000, auto()), time.Hour)
	other := b.Runs.byID[b.submit(5, needs(1, gib*4))]
	b.until("the other run has ended", 5*time.Minute, func() bool {
		for _, card := range b.Cards.byKey {
			if slices.ContainsFunc(card.slots, func(s *slot) bool { return s.run != card.slots[0].run }) {
				t.Fatal("two runs share a card")
			}
		}
		return other.Outcome != ""
	})
}

func TestASharedCardsTimeAndEnergyCountOnce(t *testing.T) {
	w := newWorld(t)
	w.join(8, &simCard{total: 24 * gib, watts: 200})
	w.always(behaviour{work: 36 * time.Second})
	three, one := w.submit(3, needs(1, gib)), w.submit(1, needs(1, gib))
	w.finish(three, api.Succeeded)
	w.finish(one, api.Succeeded)
	b := &lab{world: w}
	for id, hours := range map[api.RunID]float64{three: 0.0075, one: 0.0025} {
		r := b.report(id)
		if math.Abs(r.GPUHours/hours-1) > 0.01 || r.EnergyKWh == nil || math.Abs(*r.EnergyKWh/(hours*0.2)-1) > 0.01 {
			t.Errorf("run %d had %g hours and %v kWh", id, r.GPUHours, r.EnergyKWh)
		}
	}
	w.workers[0].cards[0].watts = 0
	w.pass(time.Second)
	unmetered := w.submit(1, needs(1, 0))
	w.finish(unmetered, api.Succeeded)
	if r := b.report(unmetered); r.GPUHours == 0 || r.EnergyKWh != nil {
		t.Errorf("without a power reading: %g hours and %v kWh", r.GPUHours, r.EnergyKWh)
	}
}
