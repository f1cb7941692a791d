package scheduler

import (
	"slices"

	"drover/engine/internal/master/record"
	"drover/engine/internal/master/view"
)

// keepVersion records the code with which the attempt started.
func (e *ending) keepVersion() {
	if !e.ran() || e.Code < 0 {
		return
	}
	r, version := e.run, record.Version{}
	if scripts := e.job().Scripts; len(scripts) > 0 && len(scripts) == len(e.Hashes) {
		version.Scripts, version.Hashes = scripts, e.Hashes
	}
	if len(e.slot.cards) > 0 {
		version.Driver = e.slot.worker.driver
	}
	at := slices.IndexFunc(r.Versions, version.Equal)
	if at < 0 && !version.Equal(record.Version{}) && len(r.Versions) < record.MaxVersions {
		at = len(r.Versions)
		r.Versions = append(r.Versions, version)
		r.record()
	}
	e.row.Version = uint8(at + 1)
}

// scriptWatch is the part that warns when a run's tasks have not all run the same scripts.
type scriptWatch struct {
	*run
	// ends counts the attempts that have ended since the warning was worked out, and versions those known then.
	ends, versions int
}

func (w *scriptWatch) hear(e Event) {
	if len(w.Versions) < 2 {
		return
	}
	switch e.(type) {
	case attemptEnded:
		w.ends++
	case flushing:
		// The warning takes a pass over all rows, so a large run shares one among many ends.
		const rowsPerEnd = 1000
		if w.ends*rowsPerEnd >= w.TaskCount() || w.versions < len(w.Versions) {
			w.update()
		}
	case runEnding:
		w.update()
	}
}

func (*scriptWatch) owes() debt { return noDebt }

func (w *scriptWatch) update() {
	w.ends, w.versions = 0, len(w.Versions)
	if warning := view.ScriptWarning(w.Run); warning != w.ScriptWarning {
		w.ScriptWarning = warning
		w.record()
	}
}
