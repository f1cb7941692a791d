package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands in a word for a part that is known only when the script runs.
const Unknown = "\uFFFD"

// Calls lists the words of each simple command in a script, in the order of the text. It expands ~ and the variables
// that getenv knows. A script that cannot be parsed has no commands.
func Calls(script string, getenv func(string) string) (calls [][]string) {
	tree, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(tree) {
		call, is := node.(*syntax.CallExpr)
		if !is || len(call.Args) == 0 {
			continue
		}
		var words []string
		for _, arg := range call.Args {
			word := expand(arg.Parts, getenv)
			if first, is := arg.Parts[0].(*syntax.Lit); is && strings.HasPrefix(first.Value, "~/") {
				word = getenv("HOME") + word[1:]
			}
			words = append(words, word)
		}
		calls = append(calls, words)
	}
	return calls
}

var unescape = strings.NewReplacer(`\\`, `\`, `\`, "")

func expand(parts []syntax.WordPart, getenv func(string) string) string {
	var b strings.Builder
	for _, part := range parts {
		text := Unknown
		switch p := part.(type) {
		case *syntax.Lit:
			text = unescape.Replace(p.Value)
		case *syntax.SglQuoted:
			text = p.Value
		case *syntax.DblQuoted:
			text = expand(p.Parts, getenv)
		case *syntax.ParamExp:
			// Any operator would make $NAME or ${NAME} longer.
			length := int(p.End().Offset() - p.Pos().Offset())
			if p.Param != nil && (p.Short || length == len(p.Param.Value)+len("${}")) && getenv(p.Param.Value) != "" {
				text = getenv(p.Param.Value)
			}
		}
		b.WriteString(text)
	}
	return b.String()
}
