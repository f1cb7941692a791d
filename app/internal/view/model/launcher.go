package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/prefs"
	"drover/engine/api"
	"drover/engine/panel"
	"drover/engine/runfile"
	"drover/engine/units"
)

// A Launcher is the card beside a form or a run file. It says what would run and for how long, and starts the run.
type Launcher struct {
	*App
	// Obstacle says why the run cannot start. Fault is its cause, if that is a mistake in the run file.
	Obstacle Notice
	Fault    *runfile.Error
	Preview  api.Preview
	Plan     api.Plan
	// Run submits the run, and is nil while a submission is under way.
	Run  func()
	Card view.Scroll
	// Redo is set while a past run is being edited.
	Redo *Redo

	// panelMemory is the panel's own field for GPU memory. If there is one, it replaces memory.
	name, folder, output, memory, panelMemory *Field
	// options set further keys of the run file. A run file has none, since it can say those itself.
	options []*Field
	// Strategies is set while the ways to share out the tasks are unfolded.
	Strategies bool
	// noProfile is the label for an empty profile.
	profile, noProfile string
	strategy           runfile.Strategy

	checked async.Value[string, api.Preview]
	planned async.Value[string, api.Plan]
	failing bool
	// insisted is set once Run was clicked. From then on an empty field is a mistake.
	insisted   bool
	submitting *async.Job
	// refusal is the master's answer to the submission whose key is refused.
	refused string
	refusal error
}

func newLauncher(a *App, last prefs.Form) *Launcher {
	l := &Launcher{App: a, profile: last.Profile, strategy: runfile.Strategy(last.Strategy)}
	l.noProfile, l.Strategies = cmp.Or(a.Attached, "This computer"), l.strategy != ""
	l.folder = a.Files.field(panel.Field{
		Name: "workdir", Label: "Start in", Kind: panel.Folder, Optional: true, Example: "your home folder",
		Help: "Tasks start here, and so do relative paths.",
	}, cmp.Or(last.Dir, a.dir), &a.dir)
	l.name = newField(panel.Field{Label: "Name of this run", Optional: true}, "")
	l.output = a.Files.field(panel.Field{
		Label: "Output folder", Kind: panel.Folder, Optional: true, Advanced: true,
		Example: "a new one under drover-runs", Help: "A folder that holds another run is never overwritten.",
	}, "", &l.folder.Text)
	l.memory = newField(panel.Field{
		Name: "resources.gpu_memory", Key: "resources.gpu_memory", Label: "GPU memory for each task", Example: "6 GiB",
		Optional: true, Advanced: true,
		Help: "Lets several share a GPU: what one task needs, or auto to have it measured. If empty, none share.",
	}, last.GPUMemory)
	l.checked.Settle = typingPause
	return l
}

// CommonFields returns the fields that every run has.
func (l *Launcher) CommonFields() []*Field {
	return view.Filter([]*Field{l.folder, l.memory, l.output}, func(d *Field) bool {
		return (d != l.memory || l.panelMemory == nil) && (d != l.output || !l.Redo.InPlace())
	})
}

func (l *Launcher) submission(source runfile.Source) api.Submission {
	s := api.Submission{Source: source}
	s.Dir = view.Resolve(l.dir, l.folder.Text)
	set := func(key, value string) {
		if value != "" {
			s.Set = append(slices.Clip(s.Set), key+"="+runfile.Quote(value))
		}
	}
	set("profile", l.profile)
	set("strategy", string(l.strategy))
	for _, d := range append([]*Field{l.memory}, l.options...) {
		if assignment := view.Assignment(d.Field, d.Text); assignment != "" {
			s.Set = append(slices.Clip(s.Set), assignment)
		}
	}
	if !l.output.empty() && !l.Redo.InPlace() {
		s.Output = view.Resolve(s.Dir, l.output.Text)
	}
	return s
}

// check has the master check a source, unless err already says what is wrong with it.
func (l *Launcher) check(source runfile.Source, err error) {
	s := l.submission(source)
	key := fmt.Sprintf("%#v", s)
	s.Env = l.env
	complete := err == nil
	l.Run = view.If(!l.submitting.Running(), func() {
		l.insisted = true
		if complete {
			l.submit(s, key)
		}
	})
	if complete {
		err = l.preview(s, key)
	}
	if l.Redo.InPlace() {
		l.redo(s.Source, err == nil)
	}
	l.Obstacle = notice(Bad, message(err))
	l.Fault, _ = errors.AsType[*runfile.Error](err)
}

func (l *Launcher) preview(s api.Submission, key string) error {
	// Input files may appear and vanish while the form is open, but listing them takes time.
	stamp := l.edits() + l.every(60)
	if l.failing {
		stamp = l.edits() + l.every(4)
	}
	checked := l.checked.Get(l.loop, key, stamp, func(ctx context.Context, _ string) (api.Preview, error) {
		return l.Client.Check(ctx, s)
	})
	l.Preview = checked.Value
	l.failing = checked.Err != nil
	err := checked.Err
	if key == l.refused {
		err = cmp.Or(err, l.refusal)
	}
	if err == nil && checked.Current && !l.Redo.InPlace() {
		plan := func(ctx context.Context, _ string) (api.Plan, error) { return l.Client.Plan(ctx, s) }
		planned := l.planned.Get(l.loop, key, l.edits()+uint64(len(l.Overview.Workers)), plan)
		l.Plan = planned.Value
		l.Plan.Note = cmp.Or(message(planned.Err), l.Plan.Note)
	}
	return err
}

func (l *Launcher) submit(s api.Submission, key string) {
	l.submitting = async.Do(l.loop, l.Client.Submit, s, func(run api.Run, err error) {
		l.refused, l.refusal = key, err
		if err == nil {
			l.started(run)
		}
	})
}

func (l *Launcher) started(run api.Run) {
	l.insisted, l.Redo = false, nil
	l.output.Text, l.name.Text = "", ""
	l.remember()
	l.refresh()
	l.Monitor.Show(run)
}

// Where names the chosen profile.
func (l *Launcher) Where() string { return cmp.Or(l.profile, l.noProfile) }

// ProfileMenu offers the places to run.
func (l *Launcher) ProfileMenu() []view.Action {
	names := view.Map(l.Library.ProfileDocs, func(d api.Document) string { return d.Name })
	return append(view.AmongOr(l.noProfile, &l.profile, names...), view.Action{},
		l.Link("Add a cluster or other computers…", l.Profiles))
}

// Forecast says how long the run would take, or is empty if that is unknown.
func (l *Launcher) Forecast() string {
	chosen, _ := view.Find(l.Plan.Predictions, func(p api.Prediction) bool {
		return p.Strategy == cmp.Or(l.strategy, runfile.Dynamic)
	})
	if chosen.Time == nil {
		return ""
	}
	return "About " + view.Time(*chosen.Time)
}

// StrategiesMatter reports whether one is picked, or one is predicted to take longer than another.
func (l *Launcher) StrategiesMatter() bool {
	slower := func(p api.Prediction) bool { return p.Relative > 1.02 }
	return l.strategy != "" || slices.ContainsFunc(l.Plan.Predictions, slower)
}

// LimitAdvice warns of a time limit that the last run's tasks would not have kept, and is otherwise empty.
func (l *Launcher) LimitAdvice() Notice {
	short := l.Preview.ShortLimit
	if short == nil {
		return Notice{}
	}
	const text = "Last time a task took %s, but the time limit for each task is %s."
	advice := notice(Doubt, fmt.Sprintf(text, view.Time(short.Used), view.Time(short.Limit)))
	enough := units.FormatDuration(short.Suggested.Duration())
	limit, found := view.Find(l.options, func(d *Field) bool { return d.Key == "timeouts.task" })
	if found && limit.Text != enough {
		advice.Actions = []view.Action{{Label: "Allow " + enough, Do: func() {
			limit.Text = enough
			l.say("The time limit for each task is now " + enough)
		}}}
	}
	return advice
}

// Strategy returns the action that picks a strategy, or drops it if it is picked already.
func (l *Launcher) Strategy(s runfile.Strategy) view.Action {
	choice := view.Choice(string(s), &l.strategy, s)
	if choice.Selected {
		choice.Do = func() { l.strategy = "" }
	}
	return choice
}

// MemoryAdvice offers to declare the GPU memory that the last run needed. It is empty if there is no reason to.
func (l *Launcher) MemoryAdvice() Notice {
	target := cmp.Or(l.panelMemory, l.memory)
	peak := l.Preview.PeakGPUMemory
	if peak == 0 || !target.empty() {
		return Notice{}
	}
	room := view.Headroom(peak)
	const text = "Last time, a task peaked at %s of GPU memory. Declare that, and tasks can share a GPU."
	return notice(Info, fmt.Sprintf(text, units.FormatSize(peak)), view.Action{Label: "Use " + room, Do: func() {
		target.Text = room
		l.say("GPU memory is now " + room)
	}})
}

// A RunFile is the page on which a run file's text is changed and run.
type RunFile struct {
	*Launcher
	Title, Text string
	name        string
}

func newRunFile(a *App, title string, source runfile.Source) *RunFile {
	l := newLauncher(a, prefs.Form{Dir: source.Dir})
	l.noProfile = "As the file says"
	l.folder.Help, l.output.Help, l.memory.Help = "", "", ""
	return &RunFile{Launcher: l, Title: title, Text: source.Text, name: source.File}
}

// Update checks the text.
func (p *RunFile) Update() { p.check(runfile.Source{File: p.name, Text: p.Text}, nil) }

// Save asks where to write the text.
func (p *RunFile) Save() {
	p.Files.exportText(view.Resolve(p.folder.Text, filepath.Base(p.name)), p.Text)
}
