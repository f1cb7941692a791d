package panel

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"drover/engine/internal/tomltree"
	"drover/engine/runfile"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// Timeouts returns the values that a panel sets. One that does not exist sets none.
func (s *Store) Timeouts(name string) (timeouts.Values, error) {
	text, err := s.textOrBlank(name)
	if err != nil {
		return nil, err
	}
	p, err := Parse(name, text)
	if err != nil {
		return nil, err
	}
	return p.Timeouts, nil
}

// SetTimeouts changes a panel's timeouts and leaves the rest of its text as
// it is. A panel that does not exist is made, to hold them.
func (s *Store) SetTimeouts(name string, set timeouts.Values, unset []timeouts.Name) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	text, err := s.textOrBlank(name)
	if err != nil {
		return err
	}
	changes := map[timeouts.Name]string{}
	for _, timeout := range unset {
		changes[timeout] = ""
	}
	for timeout, value := range set {
		changes[timeout] = units.FormatDuration(value)
	}
	for _, timeout := range slices.Sorted(maps.Keys(changes)) {
		if text, err = setTimeout(name+".toml", text, string(timeout), changes[timeout]); err != nil {
			return public(err)
		}
	}
	return s.save(name, text)
}

func (s *Store) textOrBlank(name string) (string, error) {
	d, err := s.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Sprintf("version = %d\n", runfile.Version), nil
	}
	return d.Text, err
}

var (
	sectionHeader = regexp.MustCompile(`^\s*\[\s*timeouts\s*\]`)
	assignment    = regexp.MustCompile(`^([^=]*=\s*)[^#]*?(\s*(?:#.*)?)$`)
)

// setTimeout edits the one line of a timeout; an empty value removes it.
func setTimeout(file, text, name, value string) (string, error) {
	root, err := tomltree.Parse(file, text)
	if err != nil {
		return "", err
	}
	lines := strings.Split(text, "\n")
	section, entry := root.Get("timeouts"), root.Get("timeouts", name)
	line := name + " = " + runfile.Quote(value)
	switch {
	case entry == nil && value == "":
	case section == nil:
		return strings.TrimRight(text, "\n") + "\n\n[timeouts]\n" + line + "\n", nil
	case !sectionHeader.MatchString(lines[section.Line-1]):
		// An inline table or dotted keys have no line of their own to edit.
		if section.Take(name); value != "" {
			section.Set(section.NewString(value), name)
		}
		return root.Document(), nil
	case entry == nil:
		lines = slices.Insert(lines, section.Line, line)
	case value != "":
		lines[entry.Line-1] = assignment.ReplaceAllString(lines[entry.Line-1], "${1}"+runfile.Quote(value)+"${2}")
	case len(section.Items) == 1 && entry.Line == len(lines)-1 && section.Line == entry.Line-1:
		return strings.TrimRight(strings.Join(lines[:section.Line-1], "\n"), "\n") + "\n", nil
	default:
		lines = slices.Delete(lines, entry.Line-1, entry.Line)
	}
	return strings.Join(lines, "\n"), nil
}
