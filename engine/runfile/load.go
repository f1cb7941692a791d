package runfile

import (
	"errors"
	"path/filepath"
	"strings"

	"drover/engine/internal/config/textfile"
	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/form"
)

const (
	// Version is the newest format of run files and panels that Load reads.
	Version = 1
	// MaxTasks is the most tasks that a run may have.
	MaxTasks = 10_000_000
	// DefaultPanel is the panel of a run file that names none.
	DefaultPanel = "command"
)

// Panels gives the text of each panel by its name.
type Panels interface {
	Text(name string) (string, bool)
	Names() []string
}

type node = tomltree.Node

// A loader takes a source through the stages that make it a job.
type loader struct {
	tomltree.Reader
	src    Source
	panels Panels
	// draft is set for a panel whose form has not been filled in.
	draft bool
	// draftFilled has a draft take the parts of its panel that need a field to be filled in.
	draftFilled bool
	// swept lists the keys of the run that is being changed.
	swept []string

	root   *node
	fields []form.Field
	job    *Job
	notes  []string
	// templates holds the nodes with placeholders, and axes the node of each axis.
	templates []*node
	axes      map[string]*node
	// arguments holds what each entry of [values] with arguments stands for.
	arguments map[string]string
	// lists says, for each axis from such an entry, which of its lists that is.
	lists map[string]int
	// steps holds a loader for each of the job's steps. Those have parent and step set.
	steps  []*loader
	parent *loader
	step   *Step
}

// Load checks a run file and lists its inputs. It uses the source's folder and
// environment, never the process's own. Its errors are [*Error]. With nil
// panels, none is known.
func Load(src Source, panels Panels) (*Job, error) {
	l := &loader{src: src, panels: panels}
	stages := []func(){l.parse, l.overlay, l.decode, l.checkFolders, l.listInputs, l.checkGangValues}
	if err := l.run(append(stages, l.checks()...)...); err != nil {
		return nil, err
	}
	l.job.Text = l.root.Document()
	l.job.Notes = l.notes
	return l.job, nil
}

// checks lists the stages for a job whose inputs are listed.
func (l *loader) checks() []func() {
	return []func(){l.checkTemplates, l.checkTasks}
}

// checkTasks checks the tasks of the job, or those of its steps.
func (l *loader) checkTasks() {
	if len(l.steps) > 0 {
		l.checkSteps()
	} else if !l.draft {
		_ = l.run(l.checkValues, l.checkProgram, l.findScripts)
	}
}

// CheckPanel finds the mistakes in a panel that do not depend on what its form
// is filled in with. It does not look at the disk.
func CheckPanel(file, text string) error {
	src := Source{File: file, Text: text, Dir: "/", Env: []string{"HOME=/"}}
	for _, filled := range []bool{false, true} {
		l := &loader{src: src, draft: true, draftFilled: filled}
		if err := l.run(l.parse, l.overlay, l.decode, l.checkTemplates, l.checkTasks); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) run(stages ...func()) error {
	for _, stage := range stages {
		if l.Err == nil {
			stage()
		}
	}
	if e, ok := errors.AsType[*tomltree.Error](l.Err); ok {
		return &Error{File: e.File, Line: e.Line, Key: e.Key, Message: e.Message}
	}
	return l.Err
}

func (l *loader) parse() {
	l.root, l.Err = tomltree.Parse(l.src.File, l.src.Text)
	if l.Err == nil {
		l.checkVersion(l.root)
	}
}

// checkVersion comes first, since a newer format has keys that are unknown here.
func (l *loader) checkVersion(root *node) {
	if n := root.Take("version"); l.Int(n, 1, 1<<31) > Version {
		l.Failf(n, "this file is in format %s, and this drover reads up to %d: use a newer drover", n.Text, Version)
	}
}

// failAt reports a mistake in a text that may span lines, at the line that
// holds the snippet.
func (l *loader) failAt(n *node, snippet, message string) {
	at := *n
	if n.File == l.src.File && n.Line > 0 && snippet != "" {
		text, _ := textfile.Decode(l.src.Text) // it has parsed
		lines := strings.Split(text, "\n")
		for i := n.Line - 1; i < min(len(lines), n.Line+1+strings.Count(n.Text, "\n")); i++ {
			if strings.Contains(lines[i], snippet) {
				at.Line = i + 1
				break
			}
		}
	}
	l.Failf(&at, "%s", message)
}

// path makes the path in n absolute. It changes n too, so that [Job.Text] has that path.
func (l *loader) path(n *node) string {
	dir, rest := l.anchor(n)
	n.Kind, n.Text = tomltree.String, filepath.Join(dir, rest)
	return n.Text
}

// anchor splits the path in n into the folder where it starts and the rest.
func (l *loader) anchor(n *node) (dir, rest string) {
	text := l.Text(n)
	switch {
	case filepath.IsAbs(text):
		return "/", text
	case text == "~" || strings.HasPrefix(text, "~/"):
		home := l.src.getenv("HOME")
		if home == "" {
			l.Failf(n, "HOME is not set, so ~ means nothing here: write the whole path")
		}
		return home, text[1:]
	}
	return l.src.Dir, text
}
