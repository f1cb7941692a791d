package scheduler

import (
	"strings"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

func TestAGangSavesTogetherWhenOneMemberMustMove(t *testing.T) {
	for name, move := range map[string]func(*world, *simWorker){
		"its time runs out": func(_ *world, sw *simWorker) { sw.up.Leaving = true },
		"it is removed": func(w *world, sw *simWorker) {
			w.check(w.Fleet.Control(api.WorkerControl{Worker: sw.id, Action: api.Remove}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, job := newWorld(t), gangsOf(2, needs(0, 0))
			job.Checkpoint = &runfile.Checkpoint{Signal: "USR1", Wait: time.Hour}
			w.behave = func(messages.Start) behaviour { return behaviour{work: time.Hour, stubborn: true} }
			leaving := w.join(1)
			w.join(1)
			id := w.submit(1, job)
			w.pass(time.Second)
			move(w, leaving)
			w.pass(time.Second)
			var asked []string
			for a := range fellows(w.Runs.byID[id], 0) {
				if a.stopped == messages.Checkpoint {
					asked = append(asked, a.slot.worker.ID)
				}
			}
			if len(asked) != 2 {
				t.Errorf("only the members on [%s] were asked", strings.Join(asked, ", "))
			}
		})
	}
}
