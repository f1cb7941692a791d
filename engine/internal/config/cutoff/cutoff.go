// Package cutoff reads and evaluates keep, a condition on a task's metrics such as "resolution < 6". It does no I/O.
package cutoff

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"drover/engine/internal/config/suggest"
)

// maxLength is the longest condition, in bytes.
const maxLength = 4096

// A Condition says which tasks are kept.
type Condition struct {
	text    string
	names   []string
	program *vm.Program
}

// Parse checks a condition.
func Parse(text string) (*Condition, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("it is longer than %d bytes", maxLength)
	}
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, firstLine(err)
	}
	var names identifiers
	ast.Walk(&tree.Node, &names)
	if len(names) == 0 {
		return nil, errors.New("it names no metric")
	}
	env := map[string]float64{}
	for _, name := range names {
		env[name] = 0
	}
	// Without built-in functions, a metric may be called count, min or mean.
	program, err := expr.Compile(text, expr.Env(env), expr.AsBool(), expr.DisableAllBuiltins(), expr.EnableBuiltin("abs"))
	if err != nil {
		return nil, firstLine(err)
	}
	return &Condition{text, names, program}, nil
}

// firstLine leaves out the library's drawing of where the mistake is.
func firstLine(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(line)
}

type identifiers []string

func (ids *identifiers) Visit(node *ast.Node) {
	if id, is := (*node).(*ast.IdentifierNode); is && !slices.Contains(*ids, id.Value) {
		*ids = append(*ids, id.Value)
	}
}

var notInName = regexp.MustCompile(`[^\pL\d_]+`)

// Identifier is how a metric is written in a condition: ns/day as ns_day.
func Identifier(metric string) string {
	return strings.Trim(notInName.ReplaceAllString(metric, "_"), "_")
}

// Judge says why a task with these metrics is rejected, or returns "". A missing metric is an error.
func (c *Condition) Judge(metrics iter.Seq2[string, float64]) (rejection string, err error) {
	env := map[string]float64{}
	for name, value := range metrics {
		if _, taken := env[Identifier(name)]; !taken || name == Identifier(name) {
			env[Identifier(name)] = value
		}
	}
	var values []string
	for _, name := range c.names {
		value, reported := env[name]
		if !reported {
			hint := suggest.Hint(name, slices.Sorted(maps.Keys(env)))
			return "", fmt.Errorf("it did not report the metric %q, which keep needs%s", name, hint)
		}
		values = append(values, fmt.Sprintf("%s = %.6g", name, value))
	}
	kept, err := expr.Run(c.program, env)
	if err != nil {
		return "", fmt.Errorf("keep cannot be worked out: %w", firstLine(err))
	}
	if kept == true {
		return "", nil
	}
	return fmt.Sprintf("%s, and keep asks for %s", strings.Join(values, ", "), c.text), nil
}

// A Limit is a comparison of a metric with a number, inside a condition.
type Limit struct {
	Name string
	// Upper is set if the metric must be below the number.
	Upper bool
	Value float64
	// From and To say where in the text the number stands.
	From, To int
}

const (
	name   = `([\pL_][\pL\d_]*)`
	number = `(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)`
	before = `(?:^|\(|&&|\|\||\band|\bor|[<>]=?)\s*`
	after  = `\s*(?:$|\)|&&|\|\||and\b|or\b|[<>])`
)

var (
	nameFirst   = regexp.MustCompile(before + name + `\s*([<>])=?\s*` + number + after)
	numberFirst = regexp.MustCompile(before + number + `\s*([<>])=?\s*` + name + after)
)

// Limits lists the plain comparisons in a condition, in their order.
func Limits(text string) (limits []Limit) {
	find := func(pattern *regexp.Regexp, nameAt, numberAt int, upper string) {
		for start := 0; ; {
			m := pattern.FindStringSubmatchIndex(text[start:])
			if m == nil {
				return
			}
			group := func(i int) string { return text[start+m[2*i] : start+m[2*i+1]] }
			value, _ := strconv.ParseFloat(group(numberAt), 64)
			from, to := start+m[2*numberAt], start+m[2*numberAt+1]
			limits = append(limits, Limit{group(nameAt), group(2) == upper, value, from, to})
			start += m[7]
		}
	}
	find(nameFirst, 1, 3, "<")
	find(numberFirst, 3, 1, ">")
	slices.SortFunc(limits, func(a, b Limit) int { return a.From - b.From })
	return limits
}
