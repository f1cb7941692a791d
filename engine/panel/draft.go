package panel

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/shell"
	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/form"
	"drover/engine/runfile"
)

// A Draft is the text of a panel that is being written, which may have mistakes. Each change
// rewrites only the lines that it concerns, so comments and all other keys stay as they were typed.
// A change that fails returns the draft as it was.
type Draft string

var origin tomltree.Origin

func fieldsIn(root *tomltree.Node) []*tomltree.Node {
	return new(tomltree.Reader).List(root.Get("field"))
}

// Read returns the fields, as far as they make sense. It fails only if the text is no TOML.
func (d Draft) Read() ([]Field, error) {
	root, err := tomltree.Parse("", string(d))
	if err != nil {
		return nil, public(err)
	}
	var fields []Field
	for _, n := range fieldsIn(root) {
		// A reader for each, so that one field's mistake does not hide the next field.
		fields = append(fields, form.Read(new(tomltree.Reader), origin.NewArray(n))...)
	}
	return fields, nil
}

// Get returns the text of a key at the top. It reports false if the key is missing or holds several values.
func (d Draft) Get(key string) (string, bool) {
	root, _ := tomltree.Parse("", string(d))
	if n := root.Get(key); n.Scalar() {
		return n.Text, true
	}
	return "", false
}

// Set gives a key at the top a text.
func (d Draft) Set(key, text string) (Draft, error) {
	edited, err := tomltree.Edit("", string(d), origin.NewString(text), key)
	if err != nil {
		return d, public(err)
	}
	return Draft(edited), nil
}

// A block is the lines of one [[field]], from the comments right above it to its last key.
type block struct {
	name               string
	start, header, end int
}

func (d Draft) blocks() (lines []string, blocks []block, err error) {
	root, err := tomltree.Parse("", string(d))
	if err != nil {
		return nil, nil, public(err)
	}
	lines = strings.Split(string(d), "\n")
	begins := func(line int, mark string) bool { return strings.HasPrefix(strings.TrimSpace(lines[line]), mark) }
	for _, n := range fieldsIn(root) {
		if n.Line < 1 || n.Line > len(lines) || !begins(n.Line-1, "[[") {
			return nil, nil, errors.New("the fields are not written as [[field]] sections, so change them in the TOML")
		}
		b := block{name: new(tomltree.Reader).Text(n.Get("name")), start: n.Line - 1, header: n.Line - 1, end: n.Line}
		for _, e := range n.Items {
			b.end = max(b.end, e.Line)
		}
		// The last value may span lines.
		for b.end < len(lines) && !parses(lines[b.header:b.end]) {
			b.end++
		}
		floor := 0
		if len(blocks) > 0 {
			floor = blocks[len(blocks)-1].end
		}
		for b.start > floor && begins(b.start-1, "#") && parses(lines[:b.start-1]) {
			b.start--
		}
		blocks = append(blocks, b)
	}
	return lines, blocks, nil
}

func parses(lines []string) bool {
	_, err := tomltree.Parse("", strings.Join(lines, "\n")+"\n")
	return err == nil
}

// change rewrites the lines of the draft, given the place of a field among the blocks.
func (d Draft) change(name string, rewrite func(lines []string, blocks []block, at int) []string) (Draft, error) {
	lines, blocks, err := d.blocks()
	at := slices.IndexFunc(blocks, func(b block) bool { return b.name == name })
	if at < 0 {
		return d, cmp.Or(err, fmt.Errorf("there is no field %q", name))
	}
	return Draft(strings.Join(rewrite(lines, blocks, at), "\n")), nil
}

// SetField gives one key of a field a text, or removes the key if the text is empty.
// The text for "choices" has commas between them.
func (d Draft) SetField(name, key, text string) (Draft, error) {
	value := spelled(key, text)
	return d.change(name, func(lines []string, blocks []block, at int) []string {
		b := blocks[at]
		body, err := tomltree.Edit("", strings.Join(lines[b.header+1:b.end], "\n")+"\n", value, key)
		if err != nil {
			return lines
		}
		return slices.Replace(lines, b.header+1, b.end, strings.TrimSuffix(body, "\n"))
	})
}

func spelled(key, text string) *tomltree.Node {
	switch literal := origin.ParseValue(text); {
	case text == "":
		return nil
	case key == "choices":
		return origin.NewStrings(regexp.MustCompile(`\s*,\s*`).Split(strings.Trim(text, ", "), -1))
	case key == "default" && literal.Is(tomltree.Literal) && literal.Text == text && parses([]string{"a = " + text}):
		return literal
	}
	return origin.NewString(text)
}

// Move swaps a field with the one that is by places further down. At either end it changes nothing.
func (d Draft) Move(name string, by int) (Draft, error) {
	return d.change(name, func(lines []string, blocks []block, at int) []string {
		if by == 0 || at+by < 0 || at+by >= len(blocks) {
			return lines
		}
		a, b := blocks[min(at, at+by)], blocks[max(at, at+by)]
		return slices.Concat(lines[:a.start], lines[b.start:b.end], lines[a.end:b.start], lines[a.start:a.end], lines[b.end:])
	})
}

// SetKind changes a field's kind, and fits its default to that.
func (d Draft) SetKind(f Field, kind Kind) (Draft, error) {
	switch {
	case f.Kind == File && kind == Glob && f.Default != "":
		f.Default = path.Join(path.Dir(f.Default), "*"+path.Ext(f.Default))
	case f.Kind == Glob && kind != Glob, f.Kind == Switch && kind != Switch:
		f.Default = ""
	case f.Kind == List && kind != List && kind != Choice:
		f.Default = firstItem(f.Default)
	}
	changes := [][2]string{{"type", ""}, {"kind", string(kind)}}
	if kind == Choice && len(f.Choices) == 0 {
		changes = append(changes, [2]string{"choices", cmp.Or(f.Default, "a, b")})
		f.Default = ""
	} else if f.Kind == Choice && kind != Choice && kind != List {
		changes, f.Choices = append(changes, [2]string{"choices", ""}), nil
	}
	if f.Kind = kind; f.Check(f.Default) != nil {
		f.Default = ""
	}
	edited := d
	for _, c := range append(changes, [2]string{"default", f.Default}) {
		var err error
		if edited, err = edited.SetField(f.Name, c[0], c[1]); err != nil {
			return d, err
		}
	}
	return edited, nil
}

func firstItem(list string) string {
	first, _, _ := strings.Cut(list, ",")
	first, _, _ = strings.Cut(first, "..")
	return strings.Trim(first, ` "[]`)
}

// Add appends a field with the name, label, kind and default of f. It returns the name, numbered if it was taken.
func (d Draft) Add(f Field) (Draft, string, error) {
	_, blocks, err := d.blocks()
	if err != nil {
		return d, "", err
	}
	name := f.Name
	for n := 2; reserved(name) || slices.ContainsFunc(blocks, func(b block) bool { return b.name == name }); n++ {
		name = f.Name + strconv.Itoa(n)
	}
	table := origin.NewTable("name", origin.NewString(name))
	for _, pair := range [][2]string{{"label", f.Label}, {"kind", string(f.Kind)}, {"default", f.Default}} {
		if value := spelled(pair[0], pair[1]); value != nil {
			table.Set(value, pair[0])
		}
	}
	return Draft(strings.TrimRight(string(d), "\n") + "\n\n[[field]]\n" + table.Document()), name, nil
}

// reserved reports whether a field cannot have the name, as that is one of drover's own placeholders or a form's keys.
func reserved(name string) bool {
	trial := "command = 'true'\n[[field]]\nname = " + runfile.Quote(name)
	taken := form.Name.MatchString(name) && runfile.CheckPanel("", trial) != nil
	return taken || name == "profile" || name == "strategy"
}

// Adopt makes a field of one of the proposals for the draft's command, or moves an output into the task's folder.
func (d Draft) Adopt(p Proposal) (Draft, error) {
	command, _ := d.Get("command")
	same := func(now Proposal) bool { return now.start == p.start && now.end == p.end }
	if !slices.ContainsFunc(Propose(command), same) {
		return d, errors.New("the command has changed")
	}
	edited, word := d, "{{out}}/"
	if !p.Output {
		added, name, err := d.Add(p.Field)
		if err != nil {
			return d, err
		}
		edited, word = added, "{{"+name+"}}"
	} else if p.Kind != Folder {
		word += shell.Quote(path.Base(p.Default))
	}
	return edited.Set("command", command[:p.start]+word+command[p.end:])
}

// Remove takes a field out, and writes its default into the command in its place.
func (d Draft) Remove(f Field) (Draft, error) {
	edited, err := d.change(f.Name, func(lines []string, blocks []block, at int) []string {
		b := blocks[at]
		if b.start > 0 && strings.TrimSpace(lines[b.start-1]) == "" {
			b.start--
		}
		return slices.Delete(lines, b.start, b.end)
	})
	if command, is := d.Get("command"); is && err == nil {
		edited, err = edited.Set("command", strings.ReplaceAll(command, "{{"+f.Name+"}}", asWords(f)))
	}
	if err != nil {
		return d, err
	}
	if _, was := Parse("draft", string(d)); was == nil {
		if _, now := Parse("draft", string(edited)); now != nil {
			return d, fmt.Errorf("the panel still needs {{%s}}: take it out of the command first", f.Name)
		}
	}
	return edited, nil
}

// asWords writes a field's default as it would stand in a command.
func asWords(f Field) string {
	switch {
	case f.Kind == Arguments:
		return f.Default
	case f.Kind == Glob && f.Default != "":
		return strings.ReplaceAll(f.Default, " ", `\ `)
	case f.Kind == List:
		return shell.Quote(firstItem(f.Default))
	case f.Kind == Switch && f.Default == "true":
		return shell.Quote(f.On)
	case f.Kind == Switch:
		return shell.Quote(f.Off)
	}
	if rest, inHome := strings.CutPrefix(f.Default, "~/"); inHome {
		return "~/" + shell.Quote(rest)
	}
	return shell.Quote(f.Default)
}

// Filled makes a new panel of a form whose command is a field. The command becomes the panel's
// own. The other fields that differ from their defaults stay, with what was typed as the default.
func (d Draft) Filled(title string, values map[string]string) (Draft, error) {
	root, err := tomltree.Parse("", string(d))
	if err != nil {
		return d, public(err)
	}
	root.Take("help")
	root.Set(origin.NewString(title), "title")
	fields, _ := d.Read()
	kept := origin.NewArray()
	for i, n := range fieldsIn(root) {
		switch f, text := fields[i], values[fields[i].Name]; {
		case f.Key == "command":
			root.Set(origin.NewString(text), "command")
		case strings.TrimSpace(text) == "" || text == f.Default && f.Optional:
			root.Get("when").Take(f.Name)
		default:
			n.Set(spelled("default", text), "default")
			kept.Items = append(kept.Items, n)
		}
	}
	if len(root.Get("when").Entries()) == 0 {
		root.Take("when")
	}
	root.Take("field")
	if len(kept.Items) > 0 {
		root.Set(kept, "field")
	}
	return Draft(root.Document()), nil
}
