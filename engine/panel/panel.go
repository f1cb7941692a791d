// Package panel reads and keeps panels. A panel is a kind of job: a run file
// with a form, and a namespace of timeouts. A run refers to its panel by name,
// so that a change to the panel's timeouts reaches the run while it is live.
package panel

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/form"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// A Field is one entry of a panel's form. Its Check method tests what the user
// has typed, without looking at the disk.
type Field = form.Field

// A Kind is a sort of field.
type Kind = form.Kind

// The kinds. A Script is text of several lines. Glob, Table, Lines and List
// make one task for each file, row, line or item.
const (
	Text   = form.Text
	Script = form.Script
	File   = form.File
	Folder = form.Folder
	Number = form.Number
	Choice = form.Choice
	Switch = form.Switch
	Glob   = form.Glob
	Table  = form.Table
	Lines  = form.Lines
	List   = form.List
	// Arguments are several words of a command, among which {a,b} makes one task for each item.
	Arguments = form.Arguments
)

// A Panel is a parsed panel file.
type Panel struct {
	Name, Title, Help string
	Fields            []Field
	Timeouts          timeouts.Values
	// Runnable is false for a panel with no command, which only holds timeouts.
	Runnable bool
}

// Parse checks a panel's text. Its errors are [*runfile.Error].
func Parse(name, text string) (*Panel, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	if err := runfile.CheckPanel(name+".toml", text); err != nil {
		return nil, err
	}
	root, err := tomltree.Parse(name+".toml", text)
	if err != nil {
		return nil, public(err)
	}
	var r tomltree.Reader
	p := &Panel{
		Name:     name,
		Title:    cmp.Or(r.Text(root.Get("title")), name),
		Help:     strings.TrimSpace(r.Text(root.Get("help"))),
		Fields:   form.Read(&r, root.Get("field")),
		Timeouts: r.Timeouts(root.Get("timeouts")),
	}
	sections := slices.Concat(root.Get("when").Entries(), root.Get("unless").Entries())
	for _, section := range append(sections, root) {
		p.Runnable = p.Runnable || section.Get("command") != nil || section.Get("step") != nil
	}
	for _, f := range p.Fields {
		p.Runnable = p.Runnable || f.Key == "command"
	}
	return p, public(r.Err)
}

// Source returns the run that the form stands for, with relative paths
// starting at dir. A field that values lacks has its default. The Key of an
// error, here or from loading the source, is the name of the field at fault.
func (p *Panel) Source(values map[string]string, dir string) (runfile.Source, error) {
	src := runfile.Source{Text: "panel = " + runfile.Quote(p.Name) + "\n", Dir: dir}
	for _, f := range p.Fields {
		text, given := values[f.Name]
		if !given {
			text = f.Default
		}
		if err := f.Check(text); err != nil {
			return runfile.Source{}, &runfile.Error{File: "field " + f.Name, Key: f.Name, Message: err.Error()}
		}
		src.Set = append(src.Set, f.Name+"="+text)
	}
	return src, nil
}

// Values recovers the form's entries from the run.toml of a run that started
// from this panel. A field that the run did not set is empty, and one that
// did not apply has its default.
func (p *Panel) Values(runFile string) (map[string]string, error) {
	root, err := tomltree.Parse("run.toml", runFile)
	if err != nil {
		return nil, public(err)
	}
	values := map[string]string{}
	filled := form.Filled(p.Fields, root)
	for _, f := range p.Fields {
		values[f.Name] = f.Default
		if f.Applies(filled) {
			values[f.Name] = f.TextIn(root)
		}
	}
	return values, nil
}

func checkName(name string) error {
	if !runfile.ValidPanelName(name) {
		const rule = " cannot be a panel's name: use letters, digits, spaces and dashes"
		return &runfile.Error{Message: runfile.Quote(name) + rule}
	}
	return nil
}

func public(err error) error {
	if e, ok := errors.AsType[*tomltree.Error](err); ok {
		return &runfile.Error{File: e.File, Line: e.Line, Key: e.Key, Message: e.Message}
	}
	return err
}
