package master

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"drover/engine/api"
	"drover/engine/internal/files/atomicfile"
	"drover/engine/internal/files/glob"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/view"
)

// report writes report.json for a run that has ended, and tells the user.
func (r runWork) report() {
	v, l := r.run, r.loop
	var err error
	// There is no order if the run's replay has failed. A step is in the report of its run.
	if v.Order != nil && v.Order.Caller != nil {
		err = os.RemoveAll(v.Output) // the caller has had the output
	} else if v.Order != nil && v.StepName() == "" {
		r.log.Info("run ended", "run", v.ID, "state", v.Outcome)
		err = r.writeFolder()
		if l.ctx.Err() != nil {
			return // the next master writes it
		}
		made, _ := filepath.Glob(filepath.Join(glob.Escape(v.Output), "merged", "*"))
		for _, name := range []string{curvesFolder, "merged", "collected"} {
			made = append(made, filepath.Join(v.Output, name))
		}
		v.Order.Limits.Restrict(made...)
		r.notify("end")
	}
	l.post(func() {
		if err != nil {
			const text = "The report of run %d was not written (%v); `drover report %[1]d --json` prints it."
			l.s.Notify(fmt.Sprintf(text, v.ID, err))
		}
		l.s.Runs.Reported(v.ID, v.Ended)
	})
}

// writeFolder writes run.toml if the run has been revised, and report.json if the run has ended.
func (r runWork) writeFolder() (err error) {
	v, l := r.run, r.loop
	if err := r.store.complete(v); err != nil {
		l.post(func() { l.s.Runs.Written(v.ID, v.Revision) })
		return err
	}
	defer r.work.lockFolder(v.ID)()
	write := func(name string, content func(io.Writer) error) {
		path := filepath.Join(v.Output, name)
		err = errors.Join(err, atomicfile.Write(path, 0o666, content))
		v.Order.Limits.Restrict(path)
	}
	if v.Revision > 0 {
		write(outdir.RunFile, func(w io.Writer) error {
			_, err := io.WriteString(w, v.RunFile())
			return err
		})
	}
	if v.Outcome != "" {
		v.Summary.State = v.Outcome
		write(outdir.ReportFile, func(w io.Writer) error { return writeReport(l.ctx, w, v) })
		pages{r.Master}.write(v)
	}
	if l.ctx.Err() == nil {
		l.post(func() { l.s.Runs.Written(v.ID, v.Revision) })
	}
	return err
}

// lockFolder is held while one of the files is written by which a run's folder shows the run.
func (w *work) lockFolder(id api.RunID) (unlock func()) {
	turn, _ := w.writing.LoadOrStore(id, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	return turn.(*sync.Mutex).Unlock
}

// writeRevision shows a change in the run's folder.
func (r runWork) writeRevision() {
	if err := r.writeFolder(); err != nil && r.loop.ctx.Err() == nil {
		text := fmt.Sprintf("Run %d is changed, but its folder does not say so (%v).", r.run.ID, err)
		r.loop.post(func() { r.loop.s.Notify(text) })
	}
}

// writeReport writes the tasks one at a time: there may be millions.
func writeReport(ctx context.Context, out io.Writer, v *view.Run) error {
	head, err := json.MarshalIndent(v.Report(), "", "  ")
	if err != nil {
		return err
	}
	w := bufio.NewWriter(out)
	_, _ = w.Write(head[:len(head)-len("\n}")])
	_, _ = w.WriteString(",\n  \"tasks\": [\n")
	tasks := json.NewEncoder(w)
	tasks.SetEscapeHTML(false)
	separator := "    "
	for _, step := range v.WithTasks() {
		for index := range step.TaskCount() {
			_, _ = w.WriteString(separator)
			separator = "  , "
			if err := errors.Join(ctx.Err(), tasks.Encode(step.Task(index))); err != nil {
				return err
			}
		}
	}
	_, _ = w.WriteString("  ]\n}\n")
	return w.Flush()
}
