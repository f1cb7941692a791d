package model

import (
	"slices"
	"strings"

	"drover/app/internal/view"
	"drover/engine/panel"
)

// A Mirror is a value of a panel's text that has a text box of its own.
type Mirror struct {
	Text string
	// written is what the panel's text says.
	written string
}

func (m *Mirror) load(text string) { m.Text, m.written = text, text }

// typed reports, once, that the user has changed the text.
func (m *Mirror) typed() bool {
	changed := m.Text != m.written
	m.written = m.Text
	return changed
}

// A FieldRow is one of a panel's fields in the editor.
type FieldRow struct {
	Field                   panel.Field
	Label, Default, Choices Mirror
	// Unused is set if nothing in the panel takes the field's value.
	Unused bool
}

type kindName struct {
	kind panel.Kind
	// name is the placeholder of a new field, and label its label.
	words, name, label string
}

func kindNames() []kindName {
	return []kindName{
		{panel.File, "One file", "file", "File"},
		{panel.Glob, "Many files, a task each", "files", "Files"},
		{panel.Folder, "A folder", "folder", "Folder"},
		{panel.Number, "One number", "number", "Number"},
		{panel.Text, "One text", "text", "Text"},
		{panel.List, "A list to sweep", "value", "Values"},
		{panel.Choice, "A choice", "choice", "Choice"},
		{panel.Switch, "On or off", "switch", "Switch"},
		{panel.Arguments, "Further options", "options", "Options"},
		{panel.Script, "Several lines", "lines", "Lines"},
		{panel.Table, "A table, a task a row", "row", "Table"},
		{panel.Lines, "A list file, a task a line", "line", "List file"},
	}
}

// KindName says in plain words what a field of a kind holds.
func KindName(kind panel.Kind) string {
	found, _ := view.Find(kindNames(), func(k kindName) bool { return k.kind == kind })
	return found.words
}

func (e *Editor) draft() panel.Draft { return panel.Draft(e.Text) }

func (e *Editor) apply(edited panel.Draft, err error) {
	if e.Text = string(edited); err != nil {
		e.say(view.Sentence(err.Error()))
	}
}

// agree keeps the text and the boxes alike. The text is the only truth: a box changes just its own key there.
func (e *Editor) agree() {
	if e.Text != e.agreed {
		e.read(true)
		return
	}
	if e.Title.typed() {
		e.apply(e.draft().Set("title", e.Title.Text))
		if name := fileName(e.Title.Text); e.Fresh && name != "" {
			e.Name = name
		}
	}
	if e.Command.typed() {
		e.apply(e.draft().Set("command", e.Command.Text))
	}
	for _, row := range e.Rows {
		for key, box := range map[string]*Mirror{"label": &row.Label, "default": &row.Default, "choices": &row.Choices} {
			if box.typed() {
				e.apply(e.draft().SetField(row.Field.Name, key, box.Text))
			}
		}
	}
	if e.Text != e.agreed {
		e.read(false)
	}
}

// read takes the fields and the proposals from the text. It leaves the boxes alone while the user types in them.
func (e *Editor) read(boxes bool) {
	e.agreed = e.Text
	fields, err := e.draft().Read()
	if e.Unreadable = err != nil; e.Unreadable {
		return
	}
	command, plain := e.draft().Get("command")
	e.HasCommand, e.Proposals = plain, panel.Propose(command)
	if boxes {
		title, _ := e.draft().Get("title")
		e.Title.load(title)
		e.Command.load(command)
	}
	old := e.Rows
	e.Rows = nil
	for _, f := range fields {
		// A row keeps its address, and so its boxes keep the focus.
		row, known := view.Find(old, func(r *FieldRow) bool { return r.Field.Name == f.Name })
		if !known || slices.Contains(e.Rows, row) {
			row = &FieldRow{}
		}
		row.Field = f
		row.Unused = f.Key == "" && strings.Count(e.Text, "{{"+f.Name+"}}")+strings.Count(e.Text, "{{"+f.Name+".") == 0 &&
			!strings.Contains(e.Text, "replaced_by")
		if boxes {
			row.Label.load(f.Label)
			row.Default.load(f.Default)
			row.Choices.load(strings.Join(f.Choices, ", "))
		}
		e.Rows = append(e.Rows, row)
	}
}

// Adopt makes a field of a proposal.
func (e *Editor) Adopt(p panel.Proposal) { e.apply(e.draft().Adopt(p)) }

// Remove puts a field's default back into the command.
func (e *Editor) Remove(row *FieldRow) { e.apply(e.draft().Remove(row.Field)) }

// Move returns what moves field i up or down, or nil at the end of the list.
func (e *Editor) Move(i, by int) func() {
	name := e.Rows[i].Field.Name
	return view.If(i+by >= 0 && i+by < len(e.Rows), func() { e.apply(e.draft().Move(name, by)) })
}

// KindMenu offers what a field can hold.
func (e *Editor) KindMenu(row *FieldRow) []view.Action {
	return view.Map(kindNames(), func(k kindName) view.Action {
		return view.Action{Label: k.words, Selected: k.kind == row.Field.Kind, Do: func() {
			e.apply(e.draft().SetKind(row.Field, k.kind))
		}}
	})
}

// FieldMenu offers a field of each kind, for what the command does not have yet.
func (e *Editor) FieldMenu() []view.Action {
	return view.Map(kindNames(), func(k kindName) view.Action {
		return view.Action{Label: k.words, Do: func() {
			added, name, err := e.draft().Add(panel.Field{Name: k.name, Label: k.label, Kind: k.kind})
			if err == nil && k.kind == panel.Choice {
				added, err = added.SetField(name, "choices", "a, b")
			}
			if e.apply(added, err); err == nil {
				e.say("Write {{" + name + "}} in the command to use it")
			}
		}}
	})
}
