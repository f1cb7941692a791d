package view

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"drover/engine/api"
)

// Names calls the tasks of one run by the values in which they differ. The zero Names is ready for use.
type Names struct {
	spreads map[stepKey]Spread
}

type stepKey struct{ step, key string }

// Learn takes note of a task's values.
func (n *Names) Learn(t api.Task) {
	if n.spreads == nil {
		n.spreads = map[stepKey]Spread{}
	}
	for key, value := range t.Values {
		s := n.spreads[stepKey{t.Step, key}]
		s.Learn(value)
		n.spreads[stepKey{t.Step, key}] = s
	}
}

var block = regexp.MustCompile(`(^| )\d+\.\.\d+( |$)`)

// Of returns a task's name, and a brief one that also leaves out the words which all values of a key share.
func (n *Names) Of(t api.Task) (name, brief string) {
	n.Learn(t)
	type part struct {
		at          int
		name, brief string
	}
	var parts []part
	span := strings.TrimSpace(block.FindString(t.Label))
	for key, value := range t.Values {
		s := n.spreads[stepKey{t.Step, key}]
		axis, column, _ := strings.Cut(key, ".")
		if end := cmp.Or(column, axis); !s.varies || value == "" || span != "" && (end == "first" || end == "last") {
			continue
		}
		// The label gives the keys' order, and shows which value is a file that needs no key.
		at, prefix := strings.Index(" "+t.Label, " "+axis+"="), cmp.Or(column, axis)+"="
		if at < 0 {
			at, prefix = strings.Index(t.Label, path.Base(value)), ""
		}
		if at >= 0 {
			parts = append(parts, part{at, prefix + s.Whole(value), prefix + s.Brief(value)})
		}
	}
	if len(parts) == 0 {
		return t.Label, t.Label
	}
	if span != "" {
		parts = append(parts, part{strings.LastIndex(t.Label, span), span, span})
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Or(a.at-b.at, Natural(a.name, b.name)) })
	return strings.Join(Map(parts, func(p part) string { return p.name }), " "),
		strings.Join(Map(parts, func(p part) string { return p.brief }), " ")
}
