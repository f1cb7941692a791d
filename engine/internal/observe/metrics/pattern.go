package metrics

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// A Pattern is a [[metric]] of the run file.
type Pattern struct {
	Name string
	// Expression has a group named "value".
	Expression string
	// File is the absolute path of the file to read, or empty for the output.
	File string
}

type pattern struct {
	name       string
	expression *regexp.Regexp
	// clue is a text that every match holds, or empty.
	clue string
}

// compile lets the value also match "nan" and "inf". People write patterns for digits only, and a training that has
// diverged would seem to stay at its last number.
func compile(p Pattern) (pattern, error) {
	tree, err := syntax.Parse(p.Expression, syntax.Perl)
	if err != nil {
		return pattern{}, fmt.Errorf("the pattern of the metric %q: %w", p.Name, err)
	}
	notFinite, _ := syntax.Parse(`[-+]?\b(?i:nan|inf(?:inity)?)\b`, syntax.Perl)
	for nodes := []*syntax.Regexp{tree}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Sub...) {
		if node := nodes[0]; node.Op == syntax.OpCapture && node.Name == "value" {
			node.Sub[0] = &syntax.Regexp{Op: syntax.OpAlternate, Sub: []*syntax.Regexp{notFinite, node.Sub[0]}}
		}
	}
	compiled, err := regexp.Compile(tree.String())
	if err != nil || compiled.SubexpIndex("value") < 0 {
		return pattern{}, fmt.Errorf("the pattern of the metric %q needs a group named value", p.Name)
	}
	return pattern{p.Name, compiled, longestLiteral(tree)}, nil
}

func longestLiteral(tree *syntax.Regexp) (longest string) {
	if tree.Op != syntax.OpConcat {
		return ""
	}
	for _, part := range tree.Sub {
		if part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && len(string(part.Rune)) > len(longest) {
			longest = string(part.Rune)
		}
	}
	return longest
}

func (p pattern) appendMatch(found []sample, line string) []sample {
	if m := p.expression.FindStringSubmatch(line); m != nil {
		// A group such as \S+ also takes the comma or the unit after the number.
		if n, _, ok := cutValue(strings.TrimSpace(m[p.expression.SubexpIndex("value")])); ok {
			return append(found, n.named(p.name))
		}
	}
	return found
}

// parser reads the pattern from a file.
func (p pattern) parser() parser {
	return lineParser(func(found []record, line string) []record {
		return appendRecords(found, p.appendMatch(nil, line))
	})
}
