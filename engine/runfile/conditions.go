package runfile

import (
	"slices"
	"strings"

	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/form"
)

// Parts of a panel may depend on whether a field is filled in: the sections [when.FIELD] and [unless.FIELD], and
// fields with the key when or unless.

// filledFields returns the names of the fields that the form, the file or the overrides give a value.
func (l *loader) filledFields(typed map[string]*node, own *node, overrides []string) (names []string) {
	for i := range l.fields {
		f := &l.fields[i]
		filled := f.Default != "" || l.draftFilled || setDirectly(f, own, overrides)
		if n := typed[f.Name]; n != nil {
			filled = strings.TrimSpace(n.Text) != ""
		}
		if filled {
			names = append(names, f.Name)
		}
	}
	return names
}

// chooseSections lays the sections whose condition holds over the panel, and drops the others.
func (l *loader) chooseSections(filled []string) {
	var names []string
	for _, f := range l.fields {
		names = append(names, f.Name)
	}
	for _, word := range []string{"when", "unless"} {
		for _, section := range l.Table(l.root.Take(word)).Entries() {
			switch {
			case !slices.Contains(names, section.Name):
				l.Failf(section, "%s needs the name of a field, and %q is none%s",
					word, section.Name, suggest.Hint(section.Name, names))
			case !section.Is(tomltree.Table):
				l.Failf(section, "write a section [%s.%s], with its keys on the lines below", word, section.Name)
			case slices.Contains(filled, section.Name) == (word == "when"):
				joinSteps(l.root, section)
				merge(l.root, section)
			}
			if l.draft && !slices.Contains(filled, section.Name) {
				// A draft would give the empty field a dummy value, and so tasks that its sections do not expect.
				l.fields = slices.DeleteFunc(l.fields, func(f form.Field) bool {
					return f.Name == section.Name && f.Optional && f.Path()[0] == "tasks"
				})
			}
		}
	}
}

// joinSteps puts the panel's steps so far before those of a section. Of two with one name, the section's is kept.
func joinSteps(panel, section *node) {
	earlier, own := panel.Get("step"), section.Get("step")
	if !earlier.Is(tomltree.Array) || !own.Is(tomltree.Array) {
		return
	}
	steps := slices.Clone(earlier.Items)
	for _, step := range own.Items {
		name := step.Get("name")
		namesake := func(n *node) bool { return name != nil && n.Get("name") != nil && n.Get("name").Text == name.Text }
		if at := slices.IndexFunc(steps, namesake); at >= 0 {
			steps[at] = step
		} else {
			steps = append(steps, step)
		}
	}
	own.Items = steps
}

// refuseUnused refuses a value for a field that does not apply, since the value would have no effect.
func (l *loader) refuseUnused(f *form.Field, typed *node) {
	if typed == nil || slices.Contains([]string{"", f.Default}, strings.TrimSpace(typed.Text)) {
		return
	}
	typed.Key = f.Name
	if f.When != "" {
		l.Failf(typed, "%s is used only with %s: fill that in, or clear %[1]s", f.Name, f.When)
	} else {
		l.Failf(typed, "%s is not used with %s: clear one of them", f.Name, f.Unless)
	}
}
