package model

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
	"drover/engine/home"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// A harness runs the models in a synctest bubble, against a stand-in for the master and for the desktop.
// The test's goroutine is the UI thread.
type harness struct {
	*testing.T
	*App
	master *master
	desk   *desk
	queue  chan func()
}

const greetPanel = `title = "Greet"
command = "echo {{name}} {{times}}"
[[field]]
name = "name"
label = "Name"
[[field]]
name = "times"
label = "Times"
kind = "number"
default = 1
min = 1
advanced = true
`

func withModels(t *testing.T, test func(b *harness)) {
	dir := t.TempDir()
	// The race detector itself can crash in a bubble (golang/go#78156). It also finds races on one thread.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		b := &harness{T: t, desk: &desk{}, queue: make(chan func(), 8)}
		b.master = &master{
			overviews: make(chan api.Overview), files: map[string]string{},
			documents: []api.Document{{Kind: api.PanelKind, Name: "greet", Text: greetPanel}},
		}
		loop := async.NewLoop(ctx, func(f func()) { b.queue <- f }, func(bool) {})
		defer loop.Wait(time.Hour)
		defer cancel()
		b.App = New(Options{Client: b.master, Home: home.Home{Config: dir}}, b.desk, loop)
		b.dir = dir
		b.Start()
		b.report(api.Overview{})
		test(b)
	})
}

// settle updates the page and the given views, as painting does, for a second of the bubble's time.
func (b *harness) settle(views ...func()) {
	for range 20 {
		b.Library.Update()
		b.Page.Update()
		for _, update := range views {
			update()
		}
		time.Sleep(50 * time.Millisecond)
		for synctest.Wait(); len(b.queue) > 0; synctest.Wait() {
			(<-b.queue)()
		}
	}
}

func (b *harness) report(o api.Overview) {
	b.master.overviews <- o
	b.settle()
}

// open puts a run with these tasks on the monitor.
func (b *harness) open(run api.Run, tasks ...api.Task) *OpenRun {
	run.ID, run.Name, run.Counts.Total = 1, "fit", len(tasks)
	for i := range tasks {
		tasks[i].Index = i
	}
	b.master.tasks = tasks
	b.report(api.Overview{Runs: []api.Run{run}})
	return b.Monitor.Open
}

// pick does the action with this label.
func (b *harness) pick(label string, actions ...view.Action) {
	b.Helper()
	action, _ := view.Find(actions, func(a view.Action) bool { return a.Label == label })
	if action.Do == nil {
		b.Fatalf("%q cannot be picked from %+v", label, actions)
	}
	action.Do()
	b.settle()
}

func (b *harness) want(got, want any) {
	b.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.Errorf("got %v, want %v", got, want)
	}
}

type desk struct {
	question, clipboard, title, theme string
	answers                           []view.Action
	browser                           *Browser
	comparison                        *Comparison
	change                            *ValueChange
	events                            []string
	closed                            bool
}

func (d *desk) Ask(title, _ string, answers ...view.Action)       { d.question, d.answers = title, answers }
func (d *desk) Confirm(title string, _ api.Impact, a view.Action) { d.Ask(title, "", a) }
func (d *desk) Browse(b *Browser)                                 { d.browser = b }
func (d *desk) Compare(c *Comparison)                             { d.comparison = c }
func (d *desk) ChangeByValue(c *ValueChange)                      { d.change = c }
func (d *desk) Copy(text string)                                  { d.clipboard = text }
func (d *desk) Notify(e view.Event)                               { d.events = append(d.events, e.Title) }
func (d *desk) SetTitle(title string)                             { d.title = title }
func (d *desk) SetTheme(name string)                              { d.theme = name }
func (d *desk) Pace() time.Duration                               { return 200 * time.Millisecond }
func (d *desk) Close()                                            { d.closed = true }

// A master answers from its fields, and notes the requests that would change something.
type master struct {
	api.Client
	overviews chan api.Overview

	mu        sync.Mutex
	requests  []string
	documents []api.Document
	runs      []api.Run
	tasks     []api.Task
	files     map[string]string
	report    api.Report
	settings  api.Settings
	submitted api.Submission
	wouldEnd  int
}

func (m *master) note(words ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, strings.TrimSpace(fmt.Sprintln(words...)))
}

func (m *master) Watch(ctx context.Context, _ uint64) (api.Overview, error) {
	select {
	case o := <-m.overviews:
		return o, nil
	case <-ctx.Done():
		return api.Overview{}, ctx.Err()
	}
}

func (m *master) Workers(context.Context) ([]api.Worker, error)          { return nil, nil }
func (m *master) Plan(context.Context, api.Submission) (api.Plan, error) { return api.Plan{}, nil }
func (m *master) Settings(context.Context) (api.Settings, error)         { return m.settings, nil }

func (m *master) WouldEnd(context.Context, api.TimeoutChange) (int, error) { return m.wouldEnd, nil }

func (m *master) Run(_ context.Context, id api.RunID) (api.Run, error) { return api.Run{ID: id}, nil }

func (m *master) SetSettings(_ context.Context, s api.Settings) error {
	m.settings = s
	return nil
}

func (m *master) Report(_ context.Context, id api.RunID) (api.Report, error) {
	report := m.report
	report.RunFile = fmt.Sprintf("command = 'true'\ncount = %d", id)
	return report, nil
}

func (m *master) History(_ context.Context, q api.HistoryQuery) ([]api.Run, error) {
	return view.Filter(m.runs, func(r api.Run) bool { return strings.Contains(r.Name, q.Text) }), nil
}

func (m *master) Tasks(_ context.Context, q api.TaskQuery) (api.TaskPage, error) {
	all := view.Filter(m.tasks, func(t api.Task) bool { return q.State == "" || t.State == q.State })
	end := min(len(all), q.Offset+cmp.Or(q.Limit, len(all)))
	return api.TaskPage{Total: len(all), Tasks: all[min(q.Offset, end):end]}, nil
}

func (m *master) ReadFile(_ context.Context, q api.ReadQuery) (api.Chunk, error) {
	text := m.files[q.Path]
	rest := text[min(int(q.Offset), len(text)):]
	return api.Chunk{Size: int64(len(text)), Data: []byte(rest[:min(len(rest), cmp.Or(q.Limit, api.MaxRead))])}, nil
}

func (m *master) ListFiles(_ context.Context, p api.RunPath) (files []api.File, _ error) {
	for name := range m.files {
		if path.Dir(name) == path.Clean(p.Path) {
			files = append(files, api.File{Name: path.Base(name)})
		}
	}
	return files, nil
}

func (m *master) Check(_ context.Context, s api.Submission) (api.Preview, error) {
	if strings.Contains(fmt.Sprint(s.Text, s.Set), "wrong") {
		return api.Preview{}, &runfile.Error{Key: "name", Line: 2, Message: "that is wrong"}
	}
	return api.Preview{Name: "greet", Count: 1, PeakGPUMemory: 5 << 30}, nil
}

func (m *master) Submit(_ context.Context, s api.Submission) (api.Run, error) {
	m.submitted = s
	return api.Run{ID: 7}, nil
}

func (m *master) Control(_ context.Context, c api.Control) (api.Run, error) {
	m.note(c.Action, c.Run, c.Tasks)
	return api.Run{}, nil
}

func (m *master) ControlWorker(_ context.Context, c api.WorkerControl) error {
	m.note(c.Action, c.Worker, c.GPU)
	return nil
}

func (m *master) Timeouts(context.Context, api.Scope) ([]api.Timeout, error) {
	return []api.Timeout{{Name: timeouts.Task, Text: "1h", Value: 3600, Layer: timeouts.LayerSettings}}, nil
}

func (m *master) SetTimeouts(ctx context.Context, c api.TimeoutChange) ([]api.Timeout, error) {
	m.note("timeout", c.Panel, c.Set[timeouts.Task])
	return m.Timeouts(ctx, c.Scope)
}

func (m *master) Documents(_ context.Context, kind api.Kind) ([]api.Document, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return view.Filter(m.documents, func(d api.Document) bool { return d.Kind == kind }), nil
}

func (m *master) DeleteDocument(_ context.Context, d api.Document) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.documents = view.Filter(m.documents, func(old api.Document) bool { return old.Name != d.Name })
	return nil
}

func (m *master) SaveDocument(ctx context.Context, d api.Document) error {
	err := m.DeleteDocument(ctx, d)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.documents = append(m.documents, d)
	return err
}
