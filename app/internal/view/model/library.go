package model

import (
	"cmp"
	"context"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/prefs"
	"drover/engine/api"
	"drover/engine/panel"
	"drover/engine/runfile"
)

// A StoredPanel is a panel's text, and the parsed panel unless the text has a mistake.
type StoredPanel struct {
	api.Document
	Parsed *panel.Panel
	Title  string
}

type documents struct {
	Panels      []StoredPanel
	ProfileDocs []api.Document
}

// A Library holds the master's panels and profiles, and opens forms and editors for the panels.
type Library struct {
	*App
	documents
	stored async.Value[struct{}, documents]
	forms  map[string]*Form
	// draft is the panel that is being edited, until it is saved or discarded.
	draft *Editor
}

// Update reloads the documents every ten seconds, since the master does not notice a change by a text editor.
func (l *Library) Update() {
	known := l.Panels
	fetch := func(ctx context.Context, _ struct{}) (documents, error) { return l.fetch(ctx, known) }
	if got := l.stored.Get(l.loop, struct{}{}, l.edits()+l.every(10), fetch); got.Value.Panels != nil {
		l.documents = got.Value
	}
}

// fetch parses only the panels that differ from the known ones, or an idle window would spend most of its time here.
func (l *Library) fetch(ctx context.Context, known []StoredPanel) (d documents, err error) {
	texts, err := l.Client.Documents(ctx, api.PanelKind)
	if err != nil {
		return d, err
	}
	for _, doc := range texts {
		if p, same := view.Find(known, func(p StoredPanel) bool { return p.Document == doc }); same {
			d.Panels = append(d.Panels, p)
			continue
		}
		p := StoredPanel{Document: doc, Title: doc.Name}
		if parsed, err := panel.Parse(doc.Name, doc.Text); err != nil {
			p.Problem = cmp.Or(p.Problem, err.Error())
		} else {
			p.Parsed, p.Title = parsed, parsed.Title
		}
		d.Panels = append(d.Panels, p)
	}
	d.ProfileDocs, err = l.Client.Documents(ctx, api.ProfileKind)
	return d, err
}

func (l *Library) panel(name string) (StoredPanel, bool) {
	return view.Find(l.Panels, func(p StoredPanel) bool { return p.Name == name })
}

// OpenForm shows a panel's form as the user left it, for a new run.
func (l *Library) OpenForm(name string) {
	if l.forms[name] == nil {
		l.fillForm(name, l.Prefs.Forms[name])
	}
	l.forms[name].Redo = nil
	l.Page = l.forms[name]
}

// fillForm shows a panel's form with new values.
func (l *Library) fillForm(name string, values prefs.Form) {
	l.forms[name] = &Form{Launcher: newLauncher(l.App, values), Name: name, values: values.Values}
	l.forms[name].addOptions(values.Options)
	l.Page = l.forms[name]
}

// Menu offers the ways to add something to run.
func (l *Library) Menu() []view.Action {
	return []view.Action{
		{Label: "New panel", Do: l.NewPanel},
		{Label: "Import a panel…", Do: func() { l.Files.pick("Import a panel", l.importPanel) }},
		{},
		{Label: "Open a run file…", Do: l.Files.ChooseRunFile},
		l.Runs.Example(),
	}
}

// NewPanel opens the editor on a panel that has no command yet.
func (l *Library) NewPanel() {
	l.edit("my-panel", "version = 1\ntitle = \"My panel\"\ncommand = \"\"\n", true)
}

func (l *Library) importPanel(file string) {
	ask(l.App, local(runfile.Read), file, func(source runfile.Source) { l.edit(stem(file), source.Text, true) })
}

// edit opens the editor. Unsaved changes to the same text are still there.
func (l *Library) edit(name, text string, fresh bool) {
	if l.draft == nil || l.draft.original != text || l.draft.Fresh != fresh {
		l.draft = &Editor{App: l.App, Name: name, Text: text, Fresh: fresh, original: text, back: l.Page, start: l.dir}
		l.draft.parsed.Settle = typingPause
	}
	l.Page = l.draft
}

// remove deletes a panel, or the user's changes to a bundled one.
func (l *Library) remove(p StoredPanel) {
	verb, question := "Delete", "Its timeouts go with it. Past runs and their folders stay."
	if p.Bundled {
		verb, question = "Restore", "Your changes to it are lost, its timeouts too."
	}
	forget := func() {
		delete(l.forms, p.Name)
		delete(l.Prefs.Forms, p.Name)
		l.Page = l.Monitor
	}
	remove := func() { tell(l.App, l.Client.DeleteDocument, p.Document, view.If(!p.Bundled, forget)) }
	l.confirm(verb+" "+p.Title+"?", question, verb, func() { askIfTasksEnd(l.App, replacing(p.Name, nil), remove) })
}
