package runfile

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/table"
	"drover/engine/internal/files/executable"
)

// A ref is the meaning of a placeholder.
type ref struct {
	// The value is the built-in of that name, if builtin is set. Otherwise slot is
	// an index into the task's values, or is negative for the value constant.
	// For the built-in "input", it is an index into [Step.Inputs].
	builtin  string
	slot     int
	constant string
	// attribute picks a part of a path.
	attribute string
}

// perTask reports whether a placeholder's value differs between tasks.
func (r ref) perTask() bool {
	own := []string{"index", "first", "last", "input", "merged"}
	return r.builtin == "" && r.slot >= 0 || slices.Contains(own, r.builtin)
}

func attributes() []string { return []string{"stem", "name", "dir", "ext", "size"} }

func cutAttribute(name string) (base, attribute string) {
	if i := strings.LastIndexByte(name, '.'); i >= 0 && slices.Contains(attributes(), name[i+1:]) {
		return name[:i], name[i+1:]
	}
	return name, ""
}

// bind parses a template and finds what each of its names means.
func (j *Job) bind(text string) (template, error) {
	t, err := parseTemplate(text)
	if err != nil {
		return template{text: []string{""}}, err
	}
	for _, name := range t.names {
		r, known := j.lookup(name)
		if base, attribute := cutAttribute(name); !known && attribute != "" {
			r, known = j.lookup(base)
			r.attribute = attribute
		}
		if !known {
			return template{text: []string{""}}, j.unknown(name)
		}
		t.refs = append(t.refs, r)
	}
	return t, nil
}

func (j *Job) builtins() []string {
	names := []string{"index", "count", "out", "gpus", "cpus", "drover"}
	if j.Split != nil {
		names = append(names, "first", "last")
	}
	if j.Step != nil && len(j.Step.Merges) > 0 {
		names = append(names, "merged")
	}
	return names
}

func (j *Job) lookup(name string) (ref, bool) {
	key, column, dotted := strings.Cut(name, ".")
	if j.Step != nil && (column == "out" || column == "list") {
		if at := slices.Index(j.Step.Inputs, Input{key, column == "list"}); at >= 0 {
			return ref{builtin: "input", slot: at}, true
		}
	}
	slot := 0
	for i := range j.Axes {
		switch a := &j.Axes[i]; {
		case a.Split && slices.Contains(a.Columns, name):
			return ref{slot: slot + slices.Index(a.Columns, name)}, true
		case a.Key != key:
			slot += a.width()
		case a.Pending && a.Table != "":
			return ref{slot: slot}, true
		case dotted:
			at := table.Column(a.Columns, column)
			return ref{slot: slot + at}, at >= 0
		default:
			return ref{slot: slot}, len(a.Columns) <= 1
		}
	}
	if value, known := j.Constants[name]; known {
		return ref{slot: -1, constant: value}, true
	}
	return ref{builtin: name}, slices.Contains(j.builtins(), name)
}

func (j *Job) unknown(name string) error {
	key, _, _ := strings.Cut(name, ".")
	keys := slices.Sorted(maps.Keys(j.Constants))
	var parts []string
	for _, a := range j.Axes {
		if a.Key != "" {
			keys = append(keys, a.Key)
		}
		if a.Key == key {
			parts = slices.DeleteFunc(slices.Clone(a.Columns), func(column string) bool { return column == "" })
		}
	}
	keys = append(keys, j.builtins()...)
	hint := suggest.Hint(key, keys)
	if slices.Contains(keys, key) {
		if parts == nil {
			parts = attributes()
		}
		hint = " (known: " + key + "." + strings.Join(parts, ", "+key+".") + ")"
		if nearest, near := suggest.Nearest(strings.TrimPrefix(name, key+"."), parts); near {
			hint = fmt.Sprintf(" (did you mean %q?)", key+"."+nearest)
		}
	} else if _, near := suggest.Nearest(key, keys); !near {
		hint += ": add it under [tasks], or " + escapeHint
	}
	return &placeholderError{name, "unknown placeholder {{" + name + "}}" + hint}
}

// A scope gives placeholders their values for one task.
type scope struct {
	job    *Job
	values []string
	at     Place
	// root is where a worker keeps its copies of the paths that staged accepts.
	root   string
	staged func(r *ref, path string) bool
	// err is the first value that could not be found.
	err error
}

func (s *scope) value(r *ref) string {
	text := r.constant
	switch {
	case r.builtin == "input":
		text = s.input(r.slot)
	case r.builtin != "":
		text = s.builtin(r.builtin)
	case r.slot >= 0 && r.slot < len(s.values):
		text = s.values[r.slot]
	}
	if r.builtin == "" && s.root != "" && filepath.IsAbs(text) && s.staged(r, text) {
		text = s.root + text
	}
	switch r.attribute {
	case "name":
		return filepath.Base(text)
	case "stem":
		return strings.TrimSuffix(filepath.Base(text), filepath.Ext(text))
	case "dir":
		return filepath.Dir(text)
	case "ext":
		return filepath.Ext(text)
	case "size":
		info, err := os.Stat(s.path(text))
		if err != nil {
			s.err = cmp.Or(s.err, err)
			return "0"
		}
		return strconv.FormatInt(info.Size(), 10)
	}
	return text
}

// input returns a path from an earlier step. Where the task has not been placed, that is its placeholder.
func (s *scope) input(i int) string {
	if paths := s.at.Inputs; paths != nil && i < len(*paths) {
		return (*paths)[i]
	}
	in := s.job.Step.Inputs[i]
	if in.List {
		return "{{" + in.Step + ".list}}"
	}
	return "{{" + in.Step + ".out}}"
}

// MergedFolder is the folder in {{out}} that is {{merged}}.
const MergedFolder = "merged"

func (s *scope) builtin(name string) string {
	switch name {
	case "merged":
		return filepath.Join(s.at.Out, MergedFolder)
	case "index":
		return strconv.Itoa(s.at.Index)
	case "count":
		return strconv.Itoa(s.at.Count)
	case "out":
		return s.at.Out
	case "cpus":
		return strconv.Itoa(s.job.Resources.CPUs)
	case "first":
		return strconv.FormatInt(s.at.Block.First, 10)
	case "last":
		return strconv.FormatInt(s.at.Block.Last, 10)
	case "gpus":
		// CUDA numbers the visible devices from 0, whichever cards they are.
		ids := make([]string, max(s.at.GPUs, 0))
		for i := range ids {
			ids[i] = strconv.Itoa(s.at.FirstGPU + i)
		}
		return strings.Join(ids, ",")
	case "drover":
		exe, err := executable.Self()
		s.err = cmp.Or(s.err, err)
		return exe
	}
	return s.root // the placeholder that [template.rooted] adds
}

// path makes a path absolute as the task would see it.
func (s *scope) path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.root, s.job.Dir, path)
}
