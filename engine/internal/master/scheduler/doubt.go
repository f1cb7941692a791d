package scheduler

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/files/outputs"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
)

// A doubt is a reason to distrust a task that exited with 0, or a run as a whole.
// It is a warning, and in a strict run a failure.

// weighDoubts adds to the end of an attempt the doubts that its worker cannot have, because they come from comparing
// tasks. In a strict run it turns a doubtful success into a failure.
func weighDoubts(r *run, e *messages.End) {
	if e.Outcome != messages.Succeeded {
		return
	}
	// An empty output may be a marker file. It is doubted only once some task has written content to it.
	if fresh := e.Filled &^ r.Filled; fresh != 0 {
		r.Filled |= fresh
		leftEmpty := func(row record.Task) bool { return row.Status == succeeded && row.Empty&fresh != 0 }
		for index := range r.Tasks.Where(leftEmpty) {
			doubtTask(r, index, emptyDoubt(r, r.Tasks.Get(index).Empty&fresh))
		}
	}
	if empty := e.Empty & r.Filled; empty != 0 {
		e.Doubts = append(slices.Clip(e.Doubts), emptyDoubt(r, empty))
	}
	e.Doubts = append(slices.Clip(e.Doubts), r.job().TaskDoubts...)
	if len(e.Doubts) > 0 && r.job().Strict {
		e.Outcome, e.Reason = messages.Failed, messages.StrictReason(e.Doubts)
	}
}

func emptyDoubt(r *run, empty outputs.Set) string {
	name := r.job().Outputs[min(bits.TrailingZeros32(uint32(empty)), len(r.job().Outputs)-1)]
	return fmt.Sprintf("its output %s is empty, unlike that of other tasks", name)
}

// doubtTask doubts a task that has succeeded.
func doubtTask(r *run, index int, doubt string) {
	if !r.job().Strict {
		r.rows.edit(index, func(t *record.Trouble) { t.Warning = withDoubts(t.Warning, doubt) })
		return
	}
	reason := messages.StrictReason([]string{doubt})
	r.rows.takeBack(index, reason)
	r.rows.fail(index, reason)
	r.tell(withdrawn(index))
}

// doubtRun is for a doubt that concerns no single task.
func doubtRun(r *run, doubt string) {
	if r.job().Strict {
		r.abandon(api.Failed, doubt+" (the run is strict)")
	} else if !strings.Contains(r.Warning, doubt) {
		r.Warning = withDoubts(r.Warning, doubt)
		r.record()
	}
}

func withDoubts(warning string, doubts ...string) string {
	if warning != "" {
		doubts = append([]string{warning}, doubts...)
	}
	return strings.Join(doubts, "; ")
}
