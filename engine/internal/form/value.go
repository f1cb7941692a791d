package form

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/files/glob"
)

var (
	rangePattern = regexp.MustCompile(`^(-?\d+) ?\.\. ?(-?\d+)$`)
	// An item of a list is in double quotes, or runs up to a separator.
	itemPattern = regexp.MustCompile(`\s*"([^"]*)"\s*(?:[,;\n]|$)|([^,;\n]+)`)
)

// Check says what is wrong with text as the field's value. It does not look
// at the disk, since the files may be on another host.
func (f *Field) Check(text string) error {
	_, err := f.Value(tomltree.Origin{}, text)
	return err
}

// Value returns what text stands for at [Field.Path], or nil for nothing.
func (f *Field) Value(o tomltree.Origin, text string) (*tomltree.Node, error) {
	trimmed := strings.TrimSpace(text)
	if f.Kind == Arguments && (trimmed != "" || f.Optional) {
		return f.arguments(o, text)
	}
	if trimmed == "" {
		switch {
		// Only the whole form tells whether a field with a condition is needed.
		case !f.Optional && f.When == "" && f.Unless == "":
			return nil, errors.New("this needs a value")
		case f.Path()[0] != "values":
			return nil, nil
		}
		return o.NewString(""), nil
	}
	switch f.Kind {
	case Number:
		return o.ParseValue(trimmed), f.checkNumber(trimmed)
	case Choice:
		at := slices.Index(f.Choices, trimmed)
		if at >= 0 && at < len(f.Means) {
			return f.arguments(o, f.Means[at])
		}
		return o.NewString(trimmed), f.checkItem(trimmed)
	case Switch:
		switch on, ok := tomltree.ParseBool(text); {
		case !ok:
			return nil, fmt.Errorf("%q is neither true nor false", text)
		case on:
			return word(o, f.On), nil
		}
		return word(o, f.Off), nil
	case Glob:
		if !glob.Valid(text) {
			return nil, errors.New(`the pattern has a [ or { that is not closed: write \[ for the character itself`)
		}
		return o.NewTable("glob", o.NewString(text)), nil
	case Table, Lines:
		return o.NewTable(string(f.Kind), o.NewString(text)), nil
	case List:
		return f.list(o, trimmed)
	default:
		return o.NewString(text), nil
	}
}

func (f *Field) arguments(o tomltree.Origin, text string) (*tomltree.Node, error) {
	n := o.NewTable(string(Arguments), o.NewString(text))
	if len(f.ReplacedBy) > 0 {
		n.Set(o.NewStrings(f.ReplacedBy), "replaced_by")
	}
	_, err := SplitArguments(text)
	return n, err
}

// word returns text as a literal if it is one, and else as a string. Either keeps its spelling.
func word(o tomltree.Origin, text string) *tomltree.Node {
	if n := o.ParseValue(text); n.Kind == tomltree.Literal {
		return n
	}
	return o.NewString(text)
}

// Range reads "1..10", and returns nil for anything else.
func Range(o tomltree.Origin, text string) *tomltree.Node {
	m := rangePattern.FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	return o.NewArray(word(o, m[1]), word(o, m[2]))
}

func (f *Field) list(o tomltree.Origin, text string) (*tomltree.Node, error) {
	items := o.ParseValue(text)
	value := items
	if ends := Range(o, text); ends != nil {
		items, value = ends, o.NewTable("range", ends)
	} else if items.Kind != tomltree.Array {
		if f.numeric() {
			text = strings.Join(strings.Fields(text), ",")
		}
		items = o.NewArray()
		for _, m := range itemPattern.FindAllStringSubmatch(text, -1) {
			if item := m[1] + strings.TrimSpace(m[2]); item != "" || m[2] == "" {
				items.Items = append(items.Items, word(o, item))
			}
		}
		value = items
	}
	if len(items.Items) == 0 {
		return nil, errors.New("the list is empty: write items between commas")
	}
	for _, item := range items.Items {
		if err := f.checkItem(item.Text); err != nil {
			return nil, err
		}
	}
	return value, nil
}

func (f *Field) numeric() bool { return f.Min != nil || f.Max != nil || f.Integer }

func (f *Field) checkItem(text string) error {
	if len(f.Choices) > 0 && !slices.Contains(f.Choices, text) {
		return fmt.Errorf("%q is not one of the choices%s", text, suggest.Hint(text, f.Choices))
	}
	if f.numeric() {
		return f.checkNumber(text)
	}
	return nil
}

func (f *Field) checkNumber(text string) error {
	value, err := strconv.ParseFloat(text, 64)
	_, notWhole := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil && strings.Contains(text, ","):
		return fmt.Errorf("%q is not a number: write a fraction with a point, and leave out other separators", text)
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
		return fmt.Errorf("%q is not a number", text)
	case f.Integer && notWhole != nil:
		return fmt.Errorf("%q is not a whole number", text)
	case f.Min != nil && value < *f.Min:
		return fmt.Errorf("%s is below the least value, %s", text, strconv.FormatFloat(*f.Min, 'f', -1, 64))
	case f.Max != nil && value > *f.Max:
		return fmt.Errorf("%s is above the greatest value, %s", text, strconv.FormatFloat(*f.Max, 'f', -1, 64))
	}
	return nil
}

// TextOf returns what a user would type into the field to get the value n.
func (f *Field) TextOf(n *tomltree.Node) string {
	if ends := n.Get("range"); ends.Is(tomltree.Array) && len(ends.Items) == 2 {
		return ends.Items[0].Text + ".." + ends.Items[1].Text
	}
	switch meant := n.Get(string(Arguments)); {
	case meant.Scalar() && slices.Contains(f.Means, meant.Text):
		return f.Choices[slices.Index(f.Means, meant.Text)]
	case n.Get(string(f.Kind)).Scalar():
		return n.Get(string(f.Kind)).Text
	case f.Kind == Switch && n.Scalar() && (n.Text == f.On || n.Text == f.Off):
		return strconv.FormatBool(n.Text == f.On)
	case n.Scalar():
		return n.Text
	}
	var items []string
	for _, item := range n.Items {
		if n.Kind == tomltree.Table || !item.Scalar() || item.Text == "" || strings.ContainsAny(item.Text, ",;\"\n[") {
			return n.Value()
		}
		items = append(items, item.Text)
	}
	return strings.Join(items, ", ")
}
