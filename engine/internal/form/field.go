// Package form reads a panel's fields, checks what users type into them, and
// turns that text into the values of a run file.
package form

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"drover/engine/internal/config/tomltree"
)

// A Kind is a sort of field.
type Kind string

// The kinds. A Script is text of several lines. Glob, Table, Lines and List
// make one task for each file, row, line or item.
const (
	Text   Kind = "text"
	Script Kind = "script"
	File   Kind = "file"
	Folder Kind = "folder"
	Number Kind = "number"
	Choice Kind = "choice"
	Switch Kind = "switch"
	Glob   Kind = "glob"
	Table  Kind = "table"
	Lines  Kind = "lines"
	List   Kind = "list"
	// Arguments are several words of a command, among which {a,b} makes one task for each item.
	Arguments Kind = "arguments"
)

// A Field is one entry of a panel's form. Its value is always text: "true" or
// "false" for a switch, and items between commas for a list.
type Field struct {
	// Name is the field's placeholder, and its key for --set.
	Name        string
	Label, Help string
	Kind        Kind
	Default     string
	// Example is shown in an empty field.
	Example string
	// Optional fields may be empty. Advanced ones may be folded away.
	Optional, Advanced bool
	// Min, Max and Integer limit a number, or each item of a list.
	Min, Max *float64
	Integer  bool
	Choices  []string
	// Means, if set, holds the arguments that each choice stands for.
	Means []string
	// ReplacedBy, in an arguments field, names other fields. When batch_size is
	// among them and is filled in, its value replaces that of --batch-size.
	ReplacedBy []string
	// On and Off are what a switch's placeholder stands for.
	On, Off string
	// Key, if set, is the dotted key of the run file that takes the value.
	Key string
	// When and Unless name another field. This one is used only if that is filled in, or only if it is not.
	When, Unless string
}

// Name matches what can stand in a placeholder.
var Name = regexp.MustCompile(`^[\pL_][\pL\d_-]*$`)

// Read decodes the [[field]] tables of a panel.
func Read(r *tomltree.Reader, list *tomltree.Node) []Field {
	var fields []Field
	for _, n := range r.List(list) {
		f := read(r, n)
		switch {
		case !Name.MatchString(f.Name):
			r.Failf(n, `a field needs a name of letters, digits and underscores, as in name = "steps"`)
		case slices.ContainsFunc(fields, func(other Field) bool { return other.Name == f.Name }):
			r.Failf(n, "two fields are named %q: rename one", f.Name)
		case f.Kind == Choice && len(f.Choices) == 0:
			r.Failf(n, `the field %q needs choices = ["a", "b"]`, f.Name)
		case f.Means != nil && (f.Kind != Choice || len(f.Means) != len(f.Choices)):
			r.Failf(n.Get("means"), "the field %q needs to be a choice, with as many means as choices", f.Name)
		case f.Min != nil && f.Max != nil && *f.Min > *f.Max:
			r.Failf(n, "the field %q has a min above its max", f.Name)
		case f.Default != "":
			if err := f.Check(f.Default); err != nil {
				r.Failf(cmp.Or(n.Get("default"), n), "the default of %q: %v", f.Name, err)
			}
		}
		fields = append(fields, f)
	}
	for i, f := range fields {
		other := cmp.Or(f.When, f.Unless)
		decides := func(o Field) bool { return o.Name == other && o.When == "" && o.Unless == "" }
		if other != "" && (!slices.ContainsFunc(fields, decides) || f.When != "" && f.Unless != "") {
			r.Failf(r.List(list)[i], "the field %q may have when or unless, with the name of a field that has neither", f.Name)
		}
	}
	return fields
}

func read(r *tomltree.Reader, n *tomltree.Node) Field {
	r.Table(n, "name", "label", "help", "kind", "type", "default", "example", "optional", "advanced",
		"min", "max", "integer", "choices", "on", "off", "key", "means", "replaced_by", "when", "unless")
	kind := r.Choice(cmp.Or(n.Get("kind"), n.Get("type")),
		"text", "script", "file", "folder", "number", "choice", "switch", "glob", "table", "lines", "list", "arguments")
	f := Field{
		Name: r.Text(n.Get("name")), Help: strings.TrimSpace(r.Text(n.Get("help"))), Kind: cmp.Or(Kind(kind), Text),
		Example: r.Text(n.Get("example")), Optional: r.Bool(n.Get("optional")), Advanced: r.Bool(n.Get("advanced")),
		Integer: r.Bool(n.Get("integer")), Choices: r.Texts(n.Get("choices")), Key: r.Text(n.Get("key")),
		Means: r.Texts(n.Get("means")), ReplacedBy: r.Texts(n.Get("replaced_by")),
		When: r.Text(n.Get("when")), Unless: r.Text(n.Get("unless")),
		On: "true", Off: "false",
	}
	f.Label = cmp.Or(r.Text(n.Get("label")), f.Name)
	if limit := n.Get("min"); limit != nil {
		f.Min = new(r.Float(limit))
	}
	if limit := n.Get("max"); limit != nil {
		f.Max = new(r.Float(limit))
	}
	if word := n.Get("on"); word != nil {
		f.On = r.Text(word)
	}
	if word := n.Get("off"); word != nil {
		f.Off = r.Text(word)
	}
	switch value := n.Get("default"); {
	case value != nil:
		f.Default = f.TextOf(value)
	case f.Kind == Switch:
		f.Default = "false"
	case f.Kind == Choice && len(f.Choices) > 0 && !f.Optional:
		f.Default = f.Choices[0]
	}
	return f
}

// Path returns the keys under which the field's value stands in a run file.
func (f *Field) Path() []string {
	switch {
	case f.Key != "":
		return strings.Split(f.Key, ".")
	case f.Kind == Glob || f.Kind == Table || f.Kind == Lines || f.Kind == List:
		return []string{"tasks", f.Name}
	}
	return []string{"values", f.Name}
}

// Place returns the table of a run file that holds the field's value, or nil, and the value's key in it.
func (f *Field) Place(root *tomltree.Node) (table *tomltree.Node, key string) {
	path := f.Path()
	if steps := root.Get("step"); path[0] == "step" && len(path) > 2 && steps != nil {
		root = nil
		for _, step := range steps.Items {
			if name := step.Get("name"); name != nil && name.Text == path[1] {
				root = step
			}
		}
		path = path[2:]
	}
	return root.Get(path[:len(path)-1]...), path[len(path)-1]
}

// TextIn returns what a user would type into the field to get the value that a run file has.
func (f *Field) TextIn(root *tomltree.Node) string {
	table, key := f.Place(root)
	if n := table.Get(key); n != nil {
		return f.TextOf(n)
	}
	return ""
}

// Filled returns the names of the fields for which a run file has a value.
func Filled(fields []Field, root *tomltree.Node) (names []string) {
	for _, f := range fields {
		if f.TextIn(root) != "" {
			names = append(names, f.Name)
		}
	}
	return names
}

// Applies reports whether the field is used when the fields of these names are filled in.
func (f *Field) Applies(filled []string) bool {
	return (f.When == "" || slices.Contains(filled, f.When)) && !slices.Contains(filled, f.Unless)
}
