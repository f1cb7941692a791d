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
	spreads map[stepKey]spread
}

type stepKey struct{ step, key string }

// A spread is what the values of one key have in common: so many bytes at the start and at the end of the first.
type spread struct {
	first      string
	head, tail int
	varies     bool
}

// Learn takes note of a task's values.
func (n *Names) Learn(t api.Task) {
	if n.spreads == nil {
		n.spreads = map[stepKey]spread{}
	}
	for key, value := range t.Values {
		s, known := n.spreads[stepKey{t.Step, key}]
		if !known {
			s = spread{first: value, head: len(value), tail: len(value)}
		}
		for !strings.HasPrefix(value, s.first[:s.head]) {
			s.head--
		}
		for !strings.HasSuffix(value, s.first[len(s.first)-s.tail:]) {
			s.tail--
		}
		s.varies = s.varies || value != s.first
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
	for key, value := range t.Values {
		s := n.spreads[stepKey{t.Step, key}]
		if !s.varies || value == "" {
			continue
		}
		// The label gives the keys' order, and shows which value is a file that needs no key.
		axis, column, _ := strings.Cut(key, ".")
		at, prefix := strings.Index(" "+t.Label, " "+axis+"="), cmp.Or(column, axis)+"="
		if at < 0 {
			at, prefix = strings.Index(t.Label, path.Base(value)), ""
		}
		if at >= 0 {
			folder := strings.LastIndexByte(value[:s.head], '/') + 1
			parts = append(parts, part{at, prefix + value[folder:], prefix + s.shorten(value, folder)})
		}
	}
	if len(parts) == 0 || block.MatchString(t.Label) {
		return t.Label, t.Label
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Or(a.at-b.at, Natural(a.name, b.name)) })
	return strings.Join(Map(parts, func(p part) string { return p.name }), " "),
		strings.Join(Map(parts, func(p part) string { return p.brief }), " ")
}

// shorten puts an ellipsis for the whole words that all values have at their start, and at their end.
func (s spread) shorten(value string, folder int) string {
	const separators, worthwhile = "_-/ ", 5
	from, to := strings.LastIndexAny(value[:s.head], separators)+1, len(value)
	shared := max(len(value)-s.tail, s.head)
	if i := strings.IndexAny(value[shared:], separators); i >= 0 && to-shared-i >= worthwhile {
		to = shared + i
	}
	switch {
	case from >= to:
		return value[folder:]
	case from-folder < worthwhile:
		from = folder
	}
	brief := value[from:to]
	if from > folder {
		brief = "…" + brief
	}
	if to < len(value) {
		brief += "…"
	}
	return brief
}
