// Package model holds what each view of the window shows and does, with no toolkit. A view's model loads its data,
// keeps what the user has typed and selected, and offers actions; package window only paints it.
//
// Every method belongs to the UI thread, and none waits: calls to the master and the disk go through [async].
package model

import (
	"context"
	"maps"
	"os"
	"sync"
	"time"

	"drover/app/internal/doctor"
	"drover/app/internal/match"
	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/prefs"
	"drover/engine/api"
	"drover/engine/home"
)

// A Client reaches a master.
type Client = view.Client

// Options is what the window needs from the rest of the program.
type Options struct {
	Client Client
	Home   home.Home
	// ID and Version come from FyneApp.toml.
	ID, Version string
	// File is a run file to open, or empty.
	File string
	// Attached names the master's host if the master runs on another machine.
	Attached string
	// Doctor checks this machine.
	Doctor func(ctx context.Context) []doctor.Finding
	// Example writes the example's inputs under dir, and returns its run.
	Example func(ctx context.Context, dir string) (api.Submission, error)
	// ReviewExample puts the example's input beside its results, and compares the particles found with those planted.
	ReviewExample func(dir, output string) (match.Review, error)
}

// A Desktop is what models need of the toolkit. No method may wait.
type Desktop interface {
	// Ask opens a dialog with a text, the answers and a way back.
	Ask(title, text string, answers ...view.Action)
	Browse(*Browser)
	Compare(*Comparison)
	// Confirm opens a dialog that shows what a change would touch.
	Confirm(title string, impact api.Impact, apply view.Action)
	ChangeByValue(*ValueChange)
	Copy(text string)
	Notify(view.Event)
	SetTitle(title string)
	SetTheme(name string)
	// Pace is the time to leave between two updates that the user did not ask for.
	Pace() time.Duration
	Close()
}

// A Page is the model of a view that fills the window beside the sidebar.
type Page interface {
	// Update brings the exported fields up to date, and starts loading what is missing.
	Update()
}

// An App is the state that all views share, and the pages that always exist.
type App struct {
	Options
	Feed
	Messages
	Memory

	Page     Page
	Sidebar  view.Scroll
	Monitor  *Monitor
	History  *History
	GPUUse   *GPUUse
	Workers  *Workers
	Profiles *Profiles
	Settings *Settings
	Checks   *Checks

	Library *Library
	Files   Files
	Runs    *Runs
	Changes Changes
	Morning *Morning

	desktop Desktop
	loop    *async.Loop
	// dir and env are the folder and environment of new runs. An attached master supplies its own.
	dir string
	env []string
}

// New reads what the window remembers. It is the one function that waits for the disk.
func New(o Options, desktop Desktop, loop *async.Loop) *App {
	a := &App{Options: o, desktop: desktop, loop: loop, Feed: Feed{wake: make(chan struct{}, 1)}}
	a.Monitor = &Monitor{App: a, Tab: OverviewTab}
	a.History = &History{App: a}
	a.GPUUse = &GPUUse{App: a}
	a.Workers = &Workers{App: a}
	a.Profiles = &Profiles{App: a}
	a.Settings = &Settings{App: a, Timeouts: Timeouts{App: a}}
	a.Checks = &Checks{App: a}
	a.Library = &Library{App: a, forms: map[string]*Form{}}
	a.Files = Files{a}
	a.Runs = &Runs{App: a}
	a.Changes = Changes{a}
	a.Page = a.Monitor
	a.accepted = map[limit]bool{}
	a.Morning = &Morning{App: a}
	if o.Attached == "" {
		a.env = os.Environ()
		a.dir, _ = os.Getwd()
		if a.dir == "" || a.dir == "/" {
			a.dir, _ = os.UserHomeDir()
		}
	}
	var err error
	a.file = prefs.Path(o.Home.Config)
	if a.Prefs, err = prefs.Load(a.file); err != nil {
		a.file = ""
		a.warn(err.Error())
	}
	return a
}

// Start begins to follow the master, and opens the file that was named on the command line.
func (a *App) Start() {
	a.loop.Go(a.follow)
	if a.File != "" {
		a.Files.Open(a.File)
	}
}

// Link returns the action that goes to a page.
func (a *App) Link(label string, page Page) view.Action { return view.Choice(label, &a.Page, page) }

// Copy puts text on the clipboard, and says what was copied.
func (a *App) Copy(text, what string) {
	a.desktop.Copy(text)
	a.say("Copied " + what)
}

func (a *App) complain(err error) {
	copyIt := view.Action{Label: "Copy the message", Do: func() { a.Copy(err.Error(), "the message") }}
	a.desktop.Ask("That did not work", err.Error(), copyIt)
}

// confirm asks before something that cannot be undone.
func (a *App) confirm(title, text, verb string, do func()) {
	a.desktop.Ask(title, text, view.Action{Label: verb, Kind: view.Danger, Do: do})
}

// ask sends a request off the UI thread. A failure is shown to the user; done, if set, follows a success.
func ask[Q, V any](a *App, request async.Work[Q, V], q Q, done func(V)) *async.Job {
	return async.Do(a.loop, request, q, func(v V, err error) {
		a.refresh()
		if err != nil {
			a.complain(err)
		} else if done != nil {
			done(v)
		}
	})
}

// tell is [ask] for a request with no answer.
func tell[Q any](a *App, request func(context.Context, Q) error, q Q, done func()) {
	ask(a, func(ctx context.Context, q Q) (Q, error) { return q, request(ctx, q) }, q, func(Q) {
		if done != nil {
			done()
		}
	})
}

// local adapts a function that reads this machine's disk, and so cannot be cancelled.
func local[V any](read func(name string) (V, error)) async.Work[string, V] {
	return func(_ context.Context, name string) (V, error) { return read(name) }
}

// Memory is what the window keeps from one start to the next.
type Memory struct {
	Prefs prefs.Prefs

	// file is empty if the stored file could not be read, and so must stay as it is.
	file string
	// Snapshots are numbered, so that a slow older one never replaces a newer one.
	taken, saved int
	saving       sync.Mutex
}

// Snapshot returns a function that stores the present size, theme and forms, from any goroutine.
func (a *App) Snapshot() func() error {
	for name, f := range a.Library.forms {
		a.Prefs.Forms[name] = f.remembered()
	}
	a.taken++
	number := a.taken
	p := a.Prefs
	p.Forms = maps.Clone(p.Forms)
	return func() error {
		a.saving.Lock()
		defer a.saving.Unlock()
		if a.file == "" || number < a.saved {
			return nil
		}
		a.saved = number
		return p.Save(a.file)
	}
}

func (a *App) remember() {
	save := a.Snapshot()
	a.loop.Go(func(context.Context) {
		if err := save(); err != nil {
			a.loop.Deliver(true, func() { a.warn("The window cannot remember its forms: " + err.Error()) })
		}
	})
}
