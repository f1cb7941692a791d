package runfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"drover/engine/internal/config/shell"
)

// compiled holds a job's templates, parsed once for all of its tasks.
type compiled struct {
	command, final       command
	stdin, progress      template
	weight               template
	env, outputs, stages []template
	metrics, checkpoints []template
	// err is the first template that does not compile.
	err error
}

// A command runs in a shell if program is set. Otherwise words is its argument list.
type command struct {
	words   []template
	program *shell.Program
	// script is the parsed line. program takes the values of setup, then those of line.
	script      *shell.Script
	setup, line template
}

func (j *Job) compiled() (*compiled, error) {
	if j.cache.Load() == nil {
		j.cache.CompareAndSwap(nil, j.compile())
	}
	c := j.cache.Load().(*compiled)
	return c, c.err
}

func (j *Job) compile() *compiled {
	c := &compiled{}
	staged := j.stagedLiterals()
	var bind binder = func(text string) template {
		t, err := j.bind(text)
		c.err = cmp.Or(c.err, err)
		return t.rooted(staged)
	}
	c.stdin = bind(j.Stdin)
	c.progress = bind(j.Progress.File)
	c.weight = bind(j.Weight)
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		c.env = append(c.env, bind(Literal(name)+"="+j.Env[name]))
	}
	c.outputs = bind.all(j.Outputs)
	c.stages = bind.all(j.Stage)
	for _, m := range j.Metrics {
		c.metrics = append(c.metrics, bind(m.File))
	}
	if j.Checkpoint != nil {
		c.checkpoints = bind.all(j.Checkpoint.Files)
	}
	// If progress is read from a file, the program must write each line at once.
	options := shell.Options{Guard: true, Strict: j.Strict, BufferFiles: j.Progress.File == ""}
	err := c.command.compile(j.Command, j.Setup, j.Direct, options, bind)
	if j.Final != nil {
		err = cmp.Or(c.final.compile(*j.Final, j.Setup, false, options, bind), err)
	}
	c.err = cmp.Or(err, c.err)
	return c
}

// A binder parses a template for a job.
type binder func(text string) template

func (bind binder) all(texts []string) (templates []template) {
	for _, text := range texts {
		templates = append(templates, bind(text))
	}
	return templates
}

func (c *command) compile(source Command, setup string, direct bool, options shell.Options, bind binder) (err error) {
	c.setup, c.line, c.words = bind(setup), bind(source.Shell), bind.all(source.Argv)
	if len(c.words) > 0 {
		if setup == "" {
			return nil
		}
		c.line = execLine(c.words)
	}
	c.script, err = shell.Parse(c.line.text)
	if err != nil {
		return err
	}
	if words := c.script.Words(); direct && setup == "" && words != nil {
		refs := c.line.refs
		for _, text := range words {
			c.words = append(c.words, template{text: text, refs: refs[:len(text)-1]})
			refs = refs[len(text)-1:]
		}
		return nil
	}
	var prelude *shell.Script
	if setup != "" {
		prelude, err = shell.Parse(c.setup.text)
		if err != nil {
			return err
		}
	}
	for i, r := range c.line.refs {
		if r.builtin == "drover" && r.attribute == "" {
			options.Self = append(options.Self, i)
		}
	}
	c.program = shell.Compile(prelude, c.script, options)
	return nil
}

// execLine returns a shell line that execs an argument list, for the shell that has run the setup.
func execLine(words []template) template {
	line := template{text: shell.Text{"exec"}}
	for _, word := range words {
		for i, piece := range word.text {
			piece = "'" + strings.ReplaceAll(piece, "'", `'\''`) + "'"
			if i == 0 {
				line.text[len(line.text)-1] += " " + piece
			} else {
				line.text = append(line.text, piece)
			}
		}
		line.refs = append(line.refs, word.refs...)
	}
	return line
}

func (c *command) argv(s *scope) ([]string, error) {
	if c.program != nil {
		return c.program.Argv(append(c.setup.values(s), c.line.values(s)...))
	}
	return fillAll(c.words, s), nil
}

func fillAll(templates []template, s *scope) []string {
	texts := make([]string, len(templates))
	for i := range templates {
		texts[i] = templates[i].fill(s)
	}
	return texts
}
