package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Essence returns a script without its comments and its layout, which do not change what it does.
func Essence(script string) string {
	var essence strings.Builder
	tree, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || syntax.NewPrinter(syntax.Minify(true)).Print(&essence, tree) != nil {
		return script
	}
	return essence.String()
}
