package model

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/prefs"
	"drover/engine/api"
	"drover/engine/panel"
	"drover/engine/runfile"
)

// An Editor is the page on which a panel is written, beside the form that the panel makes.
type Editor struct {
	*App
	Name, Text string
	// Fresh is set for a panel that is not stored yet, whose name can still change.
	Fresh   bool
	Mistake Notice
	// Line is where the mistake is, or 0.
	Line int
	// Shown is the last version that parsed, and Fields are its form.
	Shown  *panel.Panel
	Fields []*Field
	Scroll view.Scroll

	// TOML is set while the text is shown. The other tab has the boxes and rows below, and scrolls by Own.
	TOML           bool
	Own            view.Scroll
	Title, Command Mirror
	Rows           []*FieldRow
	Proposals      []panel.Proposal
	// HasCommand is set if the panel's command is one text. Unreadable is set while the text is no TOML.
	HasCommand, Unreadable bool

	// agreed is the text that the rows were read from, and start is the folder in which the form starts.
	agreed, start string
	original      string
	back          Page
	parsed        async.Value[api.Document, *panel.Panel]
}

func (e *Editor) document() api.Document {
	return api.Document{Kind: api.PanelKind, Name: strings.TrimSpace(e.Name), Text: e.Text}
}

// Update parses the text once typing has paused.
func (e *Editor) Update() {
	e.agree()
	got := e.parsed.Get(e.loop, e.document(), 0, func(_ context.Context, d api.Document) (*panel.Panel, error) {
		return panel.Parse(d.Name, d.Text)
	})
	e.Mistake, e.Line = Notice{}, 0
	if e.HasCommand && !e.Unreadable && strings.TrimSpace(e.Command.Text) == "" {
		e.Mistake = notice(Info, "Paste a command that works. Its files and numbers can then become fields of this form.")
	} else if fault, ok := errors.AsType[*runfile.Error](got.Err); ok && fault.Line > 0 {
		e.Mistake, e.Line = notice(Bad, fault.Message), fault.Line
	} else if got.Err != nil {
		e.Mistake = notice(Bad, got.Err.Error())
	} else if got.Value != e.Shown {
		before := e.Fields
		e.Shown, e.Fields = got.Value, nil
		for _, def := range e.Shown.Fields {
			d := e.Files.field(def, def.Default, &e.start)
			same := func(old *Field) bool { return old.Name == d.Name && old.Kind == d.Kind && old.Default == d.Default }
			if old, found := view.Find(before, same); found {
				d.Text = old.Text
			}
			e.Fields = append(e.Fields, d)
		}
	}
}

// tried returns what the user has entered in the form beside the editor.
func (e *Editor) tried() map[string]string {
	values := map[string]string{}
	for _, d := range e.Fields {
		if d.Text != d.Default {
			values[d.Name] = d.Text
		}
	}
	return values
}

var notInFileName = regexp.MustCompile(`[^\pL\d]+`)

// fileName is the name under which a panel with a title is stored.
func fileName(title string) string {
	return strings.Trim(notInFileName.ReplaceAllString(strings.ToLower(title), "-"), "-")
}

// Discard drops the changes, and returns to the page before.
func (e *Editor) Discard() {
	e.Library.draft = nil
	e.Page = e.back
}

// Save stores the panel and opens its form. It asks first if that would overwrite other changes or end tasks.
func (e *Editor) Save() {
	e.agree()
	doc := e.document()
	write := func() {
		tell(e.App, e.Client.SaveDocument, doc, func() {
			e.Library.draft = nil
			if e.Fresh {
				e.Library.fillForm(doc.Name, prefs.Form{Dir: e.start, Values: e.tried()})
			}
			e.Library.OpenForm(doc.Name)
		})
	}
	store := write
	if parsed, err := panel.Parse(doc.Name, doc.Text); err == nil {
		store = func() { askIfTasksEnd(e.App, replacing(doc.Name, parsed.Timeouts), write) }
	}
	switch stored, exists := e.Library.panel(doc.Name); {
	case exists && e.Fresh:
		e.confirm("Replace "+doc.Name+"?", "There is a panel of that name already.", "Replace", store)
	case exists && stored.Text != e.original:
		const text = "The panel or its timeouts have changed since you began to edit it. Saving undoes that."
		e.confirm("Replace "+doc.Name+"?", text, "Replace", store)
	default:
		store()
	}
}
