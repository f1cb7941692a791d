package panel

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Proposal is a file or a number in a command that could be a field.
type Proposal struct {
	// Field has the word as its default.
	Field
	// Option is what stands before the word, such as --lr. It may be empty.
	Option string
	// Output marks a path that the command seems to write. That belongs in the task's folder, and not in a field.
	Output bool

	start, end int
}

var (
	optionWord  = regexp.MustCompile(`^--?\pL[\pL\d_.-]*$`)
	keyAndValue = regexp.MustCompile(`^[-+]*\pL[\pL\d_.-]*=`)
	numberWord  = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	braceList   = regexp.MustCompile(`^\{([^{}]+,[^{}]+|\d+\.\.\d+)\}$`)
	extension   = regexp.MustCompile(`[^.]\.\d?\pL[\pL\d]{0,10}$`)
	outputName  = regexp.MustCompile(`^(o|(out|output|save|log)(_?(dir|folder|file|path|prefix))?)$`)
	folderName  = regexp.MustCompile(`(dir|folder)$`)
	notInName   = regexp.MustCompile(`[^\pL\d]+`)
	// starter matches the programs that only start another, and scriptName what an interpreter is given.
	starter = regexp.MustCompile(
		`^(python[\d.]*|(ba|z)?sh|Rscript|julia|perl|env|exec|time|nice|nohup|mpirun|mpiexec|srun|torchrun|uv|run)$`)
	scriptName = regexp.MustCompile(`\.(py|sh|R|jl|pl)$`)
	preamble   = regexp.MustCompile(`^(cd|set|source|\.|module|conda|mkdir|ulimit|umask)$`)
)

// walk visits the parts of a command. It visits none if the command is no valid shell.
func walk(command string, visit func(syntax.Node)) {
	if file, err := syntax.NewParser().Parse(strings.NewReader(command), ""); err == nil {
		syntax.Walk(file, func(n syntax.Node) bool {
			visit(n)
			return true
		})
	}
}

// plain returns a word without its quotes. It is empty if the shell or drover would fill anything in.
func plain(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		piece := ""
		switch part := part.(type) {
		case *syntax.Lit:
			piece = strings.ReplaceAll(part.Value, `\ `, " ")
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece = plain(part.Parts)
		}
		if piece == "" || strings.Contains(piece, "{{") || strings.ContainsAny(piece, "\\\n") {
			return ""
		}
		text += piece
	}
	return text
}

// Program names what a command runs, past any interpreter or launcher. It is empty if that cannot be told.
func Program(command string) (name string) {
	walk(command, func(n syntax.Node) {
		call, is := n.(*syntax.CallExpr)
		if !is || name != "" || len(call.Args) == 0 || preamble.MatchString(call.Args[0].Lit()) {
			return
		}
		for _, arg := range call.Args {
			word := plain(arg.Parts)
			if word == "" || word[0] == '-' || numberWord.MatchString(word) || strings.ContainsAny(word, "= ") {
				continue
			}
			name = scriptName.ReplaceAllString(path.Base(word), "")
			if !starter.MatchString(name) {
				return
			}
		}
	})
	return name
}

// Propose finds the files and numbers in a command, in their order.
func Propose(command string) (found []Proposal) {
	add := func(option string, w *syntax.Word) {
		p := Proposal{Option: option, start: int(w.Pos().Offset()), end: int(w.End().Offset())}
		p.Default = plain(w.Parts)
		if key := keyAndValue.FindString(command[p.start:p.end]); key != "" {
			p.Option, p.Default = strings.TrimSuffix(key, "="), strings.TrimPrefix(p.Default, key)
			p.start += len(key)
		}
		if p.describe() {
			found = append(found, p)
		}
	}
	walk(command, func(n syntax.Node) {
		switch n := n.(type) {
		case *syntax.CallExpr:
			for i := 1; i < len(n.Args); i++ {
				add(optionWord.FindString(n.Args[i-1].Lit()), n.Args[i])
			}
		case *syntax.Redirect:
			if n.Op == syntax.RdrIn || n.Op == syntax.RdrOut || n.Op == syntax.RdrAll {
				add(n.Op.String(), n.Word)
			}
		}
	})
	slices.SortFunc(found, func(a, b Proposal) int { return a.start - b.start })
	return found
}

// describe guesses the field's kind and name from the word and its option, and reports whether it is worth a field.
func (p *Proposal) describe() bool {
	word := p.Default
	name := strings.Trim(notInName.ReplaceAllString(p.Option, "_"), "_")
	p.Output = outputName.MatchString(name) || strings.HasSuffix(p.Option, ">")
	fallback := "file"
	switch {
	case numberWord.MatchString(word):
		p.Kind, p.Output, fallback = Number, false, "number"
	case word == "" || word[0] == '-' || strings.HasPrefix(word, "/dev/") || strings.Contains(word, "://"):
		return false
	case braceList.MatchString(word):
		p.Kind, p.Output, fallback = List, false, "value"
		p.Default = strings.ReplaceAll(strings.Trim(word, "{}"), ",", ", ")
	case extension.MatchString(word) && strings.ContainsAny(word, "*?"):
		p.Kind = Glob
	case scriptName.MatchString(word):
		p.Kind, fallback = File, "script"
	case extension.MatchString(word):
		p.Kind = File
	case strings.Contains(word, "/") && !strings.ContainsAny(word, "*?") || folderName.MatchString(name):
		p.Kind, fallback = Folder, "folder"
	case p.Output:
		p.Kind = File
	case name != "":
		p.Kind = Text
	default:
		return false
	}
	if name == "i" || name == "in" {
		name = "input"
	}
	p.Name = cmp.Or(name, fallback)
	label := []rune(strings.ReplaceAll(p.Name, "_", " "))
	p.Label = strings.ToUpper(string(label[:1])) + string(label[1:])
	return true
}
