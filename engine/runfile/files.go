package runfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A File is a path that a task may read.
type File struct {
	Path string
	// Declared is set for a file of a glob and for a script. Any other may as well be one that the task writes.
	Declared bool
}

// maxFiles is the most files of a task that are looked at for changes.
const maxFiles = 64

// Files lists the files that a task with these values may read, going by its values and the words of its command.
// Many will not exist.
func (j *Job) Files(values []string) (files []File) {
	c, err := j.compiled()
	if err != nil {
		return nil
	}
	// Words with these marks are about the run's own folders.
	const own = "\x00"
	s := &scope{job: j, values: values, at: Place{Out: own}}
	if j.Step != nil {
		s.at.Inputs = slices.Repeat([]string{own}, len(j.Step.Inputs))
	}
	add := func(word string, declared bool) {
		if len(files) == maxFiles || !declared && !looksLikePath(word) || strings.Contains(word, own) {
			return
		}
		if path := s.path(word); !slices.ContainsFunc(files, func(f File) bool { return f.Path == path }) {
			files = append(files, File{path, declared})
		}
	}
	for _, script := range j.Scripts {
		add(script, true)
	}
	texts := []template{c.command.line, c.command.setup, c.stdin}
	if len(j.Command.Argv) > 0 {
		texts = append(texts, c.command.words...)
	}
	for _, t := range slices.Concat(texts, c.stages, c.env) {
		filled := t.values(s)
		for i, r := range t.refs {
			// A file counts even where only a part of its name is used.
			r.attribute = ""
			switch r.builtin {
			case "":
				add(s.value(&r), j.isGlobSlot(r.slot))
			case "drover":
				filled[i] = own
			}
		}
		for _, word := range strings.FieldsFunc(redirection.ReplaceAllString(t.join(filled), ""), endsWord) {
			add(word, false)
		}
	}
	return files
}

var redirection = regexp.MustCompile(`>\s*\S+`)

func endsWord(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;|&()<'"=,`, r) }

func looksLikePath(word string) bool {
	return strings.ContainsFunc(word, unicode.IsLetter) && word[0] != '-' && !strings.ContainsAny(word, "$*\n")
}

func (j *Job) isGlobSlot(slot int) bool {
	for i := 0; i < len(j.Axes) && slot >= 0; i++ {
		if slot == 0 {
			return j.Axes[i].Glob != ""
		}
		slot -= j.Axes[i].width()
	}
	return false
}
