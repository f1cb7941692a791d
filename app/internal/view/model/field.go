package model

import (
	"slices"
	"strings"
	"time"

	"drover/app/internal/view"
	"drover/engine/panel"
	"drover/engine/runfile"
)

// typingPause is how long typing must rest before it is acted on.
const typingPause = 200 * time.Millisecond

// A Field is one row of a form.
type Field struct {
	panel.Field
	// Text is what the user has entered, and Problem what is wrong with that.
	Text, Problem string
	// Unused, if set, says why the field has no part in the run.
	Unused string
	// Short fields get a narrow box.
	Short bool
	// Browse, if set, lets the user pick a path for the field.
	Browse func()
	// Offer is a value that one click fills in.
	Offer view.Action

	// store writes a text to the variable that the field is bound to.
	store func(text string) error
}

func newField(def panel.Field, text string) *Field {
	d := &Field{Field: def, Text: text, Short: def.Kind == panel.Number}
	offer := func(label, value string) {
		d.Short, d.Offer = true, view.Action{Label: label, Do: func() { d.Text = value }}
	}
	switch def.Key {
	case "resources.gpu_memory", "gpu_memory":
		offer("Share GPUs automatically", "auto")
	case "watch":
		offer("Until I stop it", "yes")
	}
	return d
}

// Keyword is what the field is called in files and commands. It is empty if the label says the same.
func (d *Field) Keyword() string {
	if strings.EqualFold(strings.ReplaceAll(d.Name, "_", " "), d.Label) {
		return ""
	}
	return d.Name
}

func (d *Field) empty() bool { return strings.TrimSpace(d.Text) == "" }

func (d *Field) isPath() bool {
	return slices.Contains([]panel.Kind{panel.File, panel.Folder, panel.Glob, panel.Table, panel.Lines}, d.Kind)
}

func (d *Field) blamed(fault *runfile.Error) bool {
	return fault != nil && fault.Key != "" && (fault.Key == d.Name || fault.Key == d.Key)
}

// Drop fills the field with files that were dropped on it.
func (d *Field) Drop(paths []string) {
	switch d.Kind {
	case panel.Glob:
		d.Text = view.GlobOf(paths)
	case panel.Script, panel.Arguments:
		d.Text = strings.TrimSpace(d.Text + " " + view.Words(paths))
	case panel.List:
		d.Text = view.ListOf(paths)
	default:
		d.Text = paths[0]
	}
}

// Menu offers the options of a choice field.
func (d *Field) Menu() []view.Action {
	if d.Optional {
		return view.AmongOr("none", &d.Text, d.Choices...)
	}
	return view.Among(&d.Text, d.Choices...)
}

// message is an error's text, or empty for nil.
func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
