package runfile

import (
	"fmt"
	"slices"
	"strings"

	"drover/engine/internal/config/suggest"
)

// findInputs lists the earlier steps that a step's placeholders name.
func (l *loader) findInputs() {
	s, top := l.step, l.parent.job
	if len(s.Merges) > 0 && len(s.After) == 1 {
		s.Inputs = []Input{{Step: s.After[0], List: true}}
	}
	var names []string
	for _, n := range l.parent.List(l.parent.root.Get("step")) {
		names = append(names, n.Get("name").Text)
	}
	for _, n := range l.templates {
		t, _ := parseTemplate(n.Text)
		for _, placeholder := range t.names {
			name, part, _ := strings.Cut(placeholder, ".")
			in := Input{Step: name, List: part == "list"}
			_, other := l.job.lookup(name)
			other = other || top.axisOf(name) >= 0
			isStep, isFolder := slices.Contains(names, name), part == "out" || part == "list"
			switch {
			case !isStep && isFolder && !other:
				l.failAt(n, placeholder, fmt.Sprintf("there is no step %q%s", name, suggest.Hint(name, names)))
			case isStep && !isFolder && !other:
				l.failAt(n, placeholder, fmt.Sprintf("step %s gives only {{%[1]s.out}} and {{%[1]s.list}}", name))
			case !isStep || !isFolder:
				if top.axisOf(name) >= 0 && name != "count" && !slices.Contains(s.Per, name) {
					l.failAt(n, placeholder, fmt.Sprintf("a task of step %s is for all values of %s, so it has no {{%s}}: "+
						"add %[2]q to its per", s.Name, name, placeholder))
				}
			case !top.Follows(s, name):
				l.failAt(n, placeholder, fmt.Sprintf("step %s does not follow %s, so it has no {{%s}}: correct its after",
					s.Name, name, placeholder))
			case !in.List && !top.stepNamed(name).within(s):
				l.failAt(n, placeholder, fmt.Sprintf("a task of step %s follows several of %s, so it has no {{%s}}: "+
					"use {{%[2]s.list}}, a file of their folders", s.Name, name, placeholder))
			case !slices.Contains(s.Inputs, in):
				s.Inputs = append(s.Inputs, in)
			}
		}
	}
}
