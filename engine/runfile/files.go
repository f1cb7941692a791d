package runfile

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"drover/engine/internal/files/glob"
)

// A File is a path that a task may read.
type File struct {
	Path string
	// Declared is set for a file of a glob and for a script. Any other may as well be one that the task writes.
	Declared bool
	// Folder is set if it also counts when it is a folder.
	Folder bool
}

// maxFiles is the most files of a task that are looked at for changes.
const maxFiles = 64

// Files lists the files that a task with these values may read, going by its values and the words of its command.
// Many will not exist.
func (j *Job) Files(values []string) []File {
	c, err := j.compiled()
	if err != nil {
		return nil
	}
	f := j.newFileFinder(values)
	for _, script := range j.Scripts {
		f.add(script, File{Declared: true})
	}
	f.scan(c.command.line, c.command.setup, c.stdin)
	if len(j.Command.Argv) > 0 {
		f.scan(c.command.words...)
	}
	f.scan(c.stages...)
	f.scan(c.env...)
	return f.files
}

// FinalFiles is like [Job.Files], for the final step.
func (j *Job) FinalFiles() []File {
	c, err := j.compiled()
	if err != nil || j.Final == nil {
		return nil
	}
	f := j.newFileFinder(nil)
	f.scan(c.final.line)
	f.scan(c.final.words...)
	return f.files
}

type fileFinder struct {
	*scope
	files []File
}

// ownFolder stands for the run's own folders, which hold no inputs.
const ownFolder = "\x00"

func (j *Job) newFileFinder(values []string) *fileFinder {
	f := &fileFinder{scope: &scope{job: j, values: values, at: Place{Out: ownFolder}}}
	if j.Step != nil {
		f.at.Inputs = new(slices.Repeat([]string{ownFolder}, len(j.Step.Inputs)))
	}
	return f
}

func (f *fileFinder) scan(texts ...template) {
	for _, t := range texts {
		filled := t.values(f.scope)
		for i, r := range t.refs {
			// A file counts even where only a part of its name is used.
			r.attribute = ""
			switch r.builtin {
			case "":
				f.add(f.value(&r), File{Declared: f.job.isGlobSlot(r.slot), Folder: true})
			case "drover":
				filled[i] = ownFolder
			}
		}
		for _, word := range strings.FieldsFunc(redirection.ReplaceAllString(t.join(filled), ""), endsWord) {
			word = strings.TrimPrefix(strings.TrimPrefix(word, "$PWD/"), "${PWD}/")
			if strings.Contains(word, "*") {
				f.add(glob.Base(word), File{Folder: true})
			} else {
				f.add(word, File{})
			}
		}
	}
}

func (f *fileFinder) add(word string, file File) {
	if len(f.files) == maxFiles || !file.Declared && !looksLikePath(word) || strings.Contains(word, ownFolder) {
		return
	}
	file.Path = f.path(word)
	// The working folder, and those above it, hold much else.
	file.Folder = file.Folder && !strings.HasPrefix(f.job.Dir+"/", file.Path+"/")
	if !slices.ContainsFunc(f.files, func(other File) bool { return other.Path == file.Path }) {
		f.files = append(f.files, file)
	}
}

var redirection = regexp.MustCompile(`>+\s*\S+`)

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

// Uses reports whether a task, of the job or of one of its steps, is given the value of a key.
func (j *Job) Uses(key string) bool {
	for _, text := range j.taskTemplates() {
		t, _ := parseTemplate(text)
		if slices.ContainsFunc(t.names, func(name string) bool { return name == key || strings.HasPrefix(name, key+".") }) {
			return true
		}
	}
	return slices.ContainsFunc(j.Steps, func(step *Job) bool { return step.Uses(key) })
}

func (j *Job) taskTemplates() []string {
	return slices.Concat([]string{j.Command.Shell, j.Setup, j.Stdin, j.Weight, j.Progress.File},
		j.Command.Argv, j.Outputs, j.Stage, slices.Collect(maps.Values(j.Env)))
}
