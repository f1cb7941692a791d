package runfile

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drover/engine/internal/config/shell"
)

// A job has at most maxScripts scripts, of at most maxScriptSize bytes. A larger file is rather an installer or data.
const (
	maxScripts    = 16
	maxScriptSize = 16 << 20
)

var scriptExtensions = []string{
	".py", ".ipynb", ".sh", ".bash", ".zsh", ".csh", ".r", ".jl", ".pl", ".rb", ".lua", ".m", ".tcl", ".js", ".awk",
}

// A scriptFinder follows a job's commands, and collects the scripts that they name.
type scriptFinder struct {
	job    *Job
	getenv func(string) string
	// dir is where the shell has got to.
	dir   string
	found []string
}

// findScripts sets [Job.Scripts].
func (l *loader) findScripts() {
	c, _ := l.job.compiled()
	f := scriptFinder{job: l.job, dir: l.job.Dir}
	f.getenv = func(name string) string {
		for i := range c.env {
			if value, is := strings.CutPrefix(f.fill(c.env[i]), name+"="); is {
				return value
			}
		}
		if name == "PWD" {
			return f.dir
		}
		return l.src.getenv(name)
	}
	f.followTemplate(c.command.setup)
	if len(c.command.words) == 0 {
		f.followTemplate(c.command.line)
	} else {
		var words []string
		for _, word := range c.command.words {
			words = append(words, f.fill(word))
		}
		f.follow(words)
	}
	l.job.Scripts = f.found
}

// values returns the values that all tasks share, and [shell.Unknown] for the others.
func (f *scriptFinder) values(t template) []string {
	values := t.values(f.job.preview(0))
	for i, r := range t.refs {
		if r.perTask() || r.builtin == "out" {
			values[i] = shell.Unknown
		}
	}
	return values
}

func (f *scriptFinder) fill(t template) string { return t.join(f.values(t)) }

func (f *scriptFinder) followTemplate(t template) {
	if script, err := shell.Parse(t.text); err == nil {
		f.followScript(script.Display(f.values(t)))
	}
}

func (f *scriptFinder) followScript(script string) {
	for _, words := range shell.Calls(script, f.getenv) {
		f.follow(words)
	}
}

func (f *scriptFinder) follow(words []string) {
	if words[0] == "cd" {
		f.dir = f.path(words[len(words)-1])
		return
	}
	for i, word := range words {
		before := ""
		if i > 0 {
			before = words[i-1]
		}
		switch {
		case i == 0 && !strings.Contains(word, "/"): // a program on the PATH
		case i == 1 && (before == "source" || before == "."):
			f.add(word, true)
		case before == "-c" && strings.HasSuffix(words[0], "sh"):
			f.followScript(word)
		case before == "-m":
			module := strings.ReplaceAll(word, ".", "/")
			f.add(module+".py", false)
			f.add(module+"/__main__.py", false)
		case strings.HasPrefix(word, "-"):
			_, value, _ := strings.Cut(word, "=")
			f.add(value, false)
		default:
			f.add(word, false)
		}
	}
}

func (f *scriptFinder) path(word string) string {
	if filepath.IsAbs(word) {
		return filepath.Clean(word)
	}
	return filepath.Join(f.dir, word)
}

// add takes a word that names a script. A sourced file is one whatever it looks like.
func (f *scriptFinder) add(word string, sourced bool) {
	path := f.path(word)
	if len(f.found) == maxScripts || strings.Contains(path, shell.Unknown) || slices.Contains(f.found, path) {
		return
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptSize {
		return
	}
	if sourced || slices.Contains(scriptExtensions, strings.ToLower(filepath.Ext(path))) || hasInterpreter(path) {
		f.found = append(f.found, path)
	}
}

func hasInterpreter(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(head) == "#!"
}
