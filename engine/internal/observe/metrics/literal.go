package metrics

import "strings"

// maxDepth is how deeply the dicts and lists of a literal may nest.
const maxDepth = 16

// A field is a number in a literal.
type field struct {
	number
	// path holds the keys that lead to it. It is valid only during the visit.
	path []string
	// inList marks an element of a list, and object counts the dicts that have been opened so far.
	inList bool
	object int
}

// walkLiteral visits the numbers in JSON and in Python's dicts and lists. It returns where the last whole one of those
// ends. encoding/json would refuse both Python's quotes and the NaN that Python's json module writes.
func walkLiteral(text string, visit func(field)) (used int) {
	type level struct {
		list bool
		keys int
	}
	var (
		open []level
		f    field
		// expected is set where a value may start.
		expected bool
	)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
		case c == '{' || c == '[':
			if len(open) == maxDepth {
				return used
			}
			open = append(open, level{c == '[', len(f.path)})
			expected = c == '['
			if c == '{' {
				f.object++
			}
		case len(open) == 0:
		case c == '}' || c == ']':
			f.path, open, expected = f.path[:open[len(open)-1].keys], open[:len(open)-1], false
			if len(open) == 0 {
				used = i + 1
			}
		case c == ',':
			f.path, expected = f.path[:open[len(open)-1].keys], open[len(open)-1].list
		default:
			if expected {
				f.inList = open[len(open)-1].list
				visitValue(text[i:], f, visit)
			}
			expected = false
			if !isQuote(c) {
				continue
			}
			end := stringEnd(text, i)
			if end < len(text) && at(strings.TrimLeft(text[end+1:], " "), 0) == ':' {
				f.path, expected = append(f.path[:open[len(open)-1].keys], text[i+1:end]), true
				end += strings.IndexByte(text[end:], ':')
			}
			i = end
		}
	}
	return used
}

func visitValue(text string, f field, visit func(field)) {
	// Within a literal a comma ends a number, and does not group its thousands.
	if comma := strings.IndexByte(text[:min(len(text), len("-000,"))], ','); comma >= 0 {
		text = text[:comma+1]
	}
	n, rest, ok := cutValue(text)
	if ok && len(f.path) > 0 && strings.IndexByte(",}] \t\r\n", at(rest, 0)) >= 0 {
		f.number = n
		visit(f)
	}
}

// stringEnd returns the offset of the quote that closes the one at start, or the length of text.
func stringEnd(text string, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[start]:
			return i
		}
	}
	return len(text)
}
