package model

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
	"drover/engine/profile"
)

// Profiles is the page on which ways to start workers are made and tested.
type Profiles struct {
	*App
	// Stored is the open profile as the master has it. It has no name for a new profile.
	Stored api.Document
	// Form edits the profile. If the stored text does not parse, Form is nil and Text edits it instead.
	Form *ProfileForm
	Text string
	// Valid says whether the form can be saved. Problem is a mistake that no visible field shows.
	Valid, Changed bool
	Problem        string
	More           bool
	List, Scroll   view.Scroll

	// typed is the profile as the form has it.
	typed api.Document
	// deleted is a profile that the library may still hold for a moment.
	deleted string
}

// A ProfileTest is the start of one worker. Once its job has ended, Steps or Failure say how that went.
type ProfileTest struct {
	Name    string
	Job     *async.Job
	Steps   []api.Step
	Failure string
	Scroll  view.Scroll
}

// Update opens the first profile if none is open, and checks the form.
func (p *Profiles) Update() {
	if p.deleted != "" && !p.exists(p.deleted) {
		p.Form, p.Stored = nil, api.Document{}
		p.deleted = ""
	}
	if p.Form == nil && p.Stored.Name == "" && len(p.Library.ProfileDocs) > 0 {
		p.Open(p.Library.ProfileDocs[0])
	}
	p.typed = api.Document{Kind: api.ProfileKind, Name: p.Stored.Name, Text: p.Text}
	if p.Form == nil {
		return
	}
	text, faulty, err := p.Form.read()
	p.typed.Name, p.typed.Text = p.Form.profile.Name, text
	renamed := p.typed.Name != p.Stored.Name
	taken := renamed && p.exists(p.typed.Name)
	if name := p.Form.Fields[0]; taken && name != faulty {
		name.Problem = "Another profile has this name."
	}
	p.Valid = err == nil && !taken
	p.Changed = renamed || text != p.Stored.Text
	p.Problem = ""
	if faulty == nil || faulty.Advanced && !p.More {
		p.Problem = message(err)
	}
}

func (p *Profiles) exists(name string) bool {
	return slices.ContainsFunc(p.Library.ProfileDocs, func(d api.Document) bool { return d.Name == name })
}

func (p *Profiles) freeName(stem string) string {
	name := stem
	for n := 2; p.exists(name); n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	return name
}

// NewMenu offers a new profile of each kind.
func (p *Profiles) NewMenu() []view.Action {
	choice := func(label, name string, launcher profile.Launcher) view.Action {
		return view.Action{Label: label, Do: func() {
			p.Form, p.Stored = newProfileForm(profile.New(p.freeName(name), launcher)), api.Document{}
		}}
	}
	return []view.Action{
		choice("Other computers, over ssh", "lab", profile.SSH),
		choice("A Slurm cluster", "cluster", profile.Slurm),
		choice("Any command (PBS, LSF, containers)", "command", profile.Command),
	}
}

// Open shows a stored profile.
func (p *Profiles) Open(d api.Document) {
	p.Form, p.Stored, p.Text = nil, d, d.Text
	parsed, err := profile.Parse(d.Name, d.Text)
	if err != nil {
		p.Stored.Problem = cmp.Or(d.Problem, err.Error())
		return
	}
	p.Form = newProfileForm(parsed)
	// The form drops comments, which must not count as a change.
	p.Stored.Text, _, _ = p.Form.read()
}

// AddLine returns what adds a launcher line, or nil if the profile is not of the kind that has lines.
func (p *Profiles) AddLine() func() {
	edited := p.Form.profile
	return view.If(edited.Launcher == profile.Command, func() {
		edited.Lines = append(edited.Lines, profile.Line{Copies: 1})
		p.Form = newProfileForm(edited)
	})
}

// Save stores the open profile.
func (p *Profiles) Save() {
	doc := p.typed
	if p.Form == nil {
		tell(p.App, p.Client.SaveDocument, doc, func() { p.Open(doc) })
		return
	}
	p.store(func() { p.say("Saved " + doc.Name) })
}

// store saves the form if it has changed. A renamed profile loses its old name.
func (p *Profiles) store(done func()) {
	form, old, doc := p.Form, p.Stored, p.typed
	if !p.Changed {
		done()
		return
	}
	replace := func(ctx context.Context, doc api.Document) error {
		err := p.Client.SaveDocument(ctx, doc)
		if err != nil || old.Name == "" || old.Name == doc.Name {
			return err
		}
		return p.Client.DeleteDocument(ctx, old)
	}
	tell(p.App, replace, doc, func() {
		if p.Form == form {
			p.Stored = doc
		}
		done()
	})
}

// Passed reports whether the test has ended, with every step done.
func (t *ProfileTest) Passed() bool {
	return t.Failure == "" && len(t.Steps) > 0 && !slices.ContainsFunc(t.Steps, func(s api.Step) bool { return !s.OK })
}

// Test saves the form, starts one worker with the profile, and calls show.
func (p *Profiles) Test(show func(*ProfileTest)) {
	t := &ProfileTest{Name: p.typed.Name}
	p.store(func() {
		t.Job = async.Do(p.loop, p.Client.TestProfile, t.Name, func(steps []api.Step, err error) {
			t.Steps, t.Failure = steps, message(err)
		})
		show(t)
	})
}

// Delete asks, and then deletes the open profile.
func (p *Profiles) Delete() {
	doc := p.Stored
	p.confirm("Delete "+doc.Name+"?", "Run files that name this profile will no longer start.", "Delete the profile",
		func() { tell(p.App, p.Client.DeleteDocument, doc, func() { p.deleted = doc.Name }) })
}

// Export asks where to write the open profile.
func (p *Profiles) Export() { p.Files.exportText(p.typed.Name+".toml", p.typed.Text) }

// Import asks for a file, and stores the profiles in it under free names.
func (p *Profiles) Import() {
	p.Files.pick("Import profiles", func(file string) { ask(p.App, local(profile.ImportFile), file, p.add) })
}

func (p *Profiles) add(found []*profile.Profile) {
	var docs []api.Document
	for _, one := range found {
		docs = append(docs, api.Document{Kind: api.ProfileKind, Name: p.freeName(one.Name), Text: one.Text()})
	}
	saveAll := func(ctx context.Context, docs []api.Document) (err error) {
		for i := 0; i < len(docs) && err == nil; i++ {
			err = p.Client.SaveDocument(ctx, docs[i])
		}
		return err
	}
	tell(p.App, saveAll, docs, func() {
		p.say("Imported " + view.Count(len(docs), "profile"))
		if len(docs) > 0 {
			p.Open(docs[0])
		}
	})
}
