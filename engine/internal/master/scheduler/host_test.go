package scheduler

import (
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/protocol/messages"
)

func (sw *simWorker) hasHostMemory(total, free int64) {
	limit := messages.MemoryLimit{Name: "the limit", Key: "host", Total: total, Free: free}
	sw.up.Host = &messages.HostReading{Cores: 4, Limits: []messages.MemoryLimit{limit}}
	sw.pass(step)
}

func TestARunRemembersWhatATaskNeededOfHostMemory(t *testing.T) {
	w := newWorld(t)
	sw := w.join(4)
	w.pass(step)
	sw.hasHostMemory(64*gib, 60*gib)
	w.behave = func(s messages.Start) behaviour {
		if s.ID.Index > 0 && s.ID.Index < 4 && s.Number == 1 {
			end := messages.End{Outcome: messages.Interrupted, Shortage: messages.GaveWay, PeakMemory: 20 * gib}
			return behaviour{work: time.Second, end: end}
		}
		return behaviour{work: time.Minute, end: messages.End{PeakMemory: 20 * gib}}
	}
	id := w.submit(8, needs(0, 0))
	for range 2 {
		w.pass(10 * time.Second)
		if running := summaryOf(w.Runs.byID[id]).Counts.Running; running != 2 {
			t.Fatalf("%d tasks of 20 GiB run in 60 GiB, with their margin", running)
		}
		w.crash()
		sw.hasHostMemory(64*gib, 60*gib)
	}
	if lost := w.Runs.byID[id].CrowdedOut; lost != 3 {
		t.Errorf("%d attempts count as crowded out", lost)
	}
	w.finish(id, api.Succeeded)
}

func TestATaskThatTheKernelKillsAgainAndAgainFailsInTheEnd(t *testing.T) {
	w := newWorld(t)
	sw := w.join(4)
	w.pass(step)
	sw.hasHostMemory(64*gib, 60*gib)
	w.behave = func(messages.Start) behaviour {
		end := messages.End{Outcome: messages.Failed, Shortage: messages.KilledBeside, PeakMemory: 40 * gib}
		return behaviour{work: time.Second, end: end}
	}
	id := w.submit(1, needs(0, 0))
	w.finish(id, api.Failed)
	if task := w.task(id, 0); task.Attempts != 3 || task.PeakMemory != 40*gib {
		t.Errorf("%+v", task)
	}
}

func TestAnEarlierWorkerGetsNoRunWithHostMemory(t *testing.T) {
	w := newWorld(t)
	sw := w.join(4)
	w.pass(step)
	w.Fleet.byID[sw.id].Hello.Revision = hostRevision - 1
	job := needs(0, 0)
	job.Resources.Memory = gib
	id := w.submit(1, job)
	w.finish(w.submit(1, needs(0, 0)), api.Succeeded)
	w.expect(id, "w")
}
