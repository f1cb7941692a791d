package runfile

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drover/engine/internal/config/shell"
	"drover/engine/internal/files/glob"
)

// A template is text with placeholders: names[i] stands after text[i].
type template struct {
	text  shell.Text
	names []string
	// refs holds what the names mean, once the template is bound to a job.
	refs []ref
}

// A placeholderError is a mistake in the placeholder that snippet is part of.
type placeholderError struct{ snippet, message string }

func (e *placeholderError) Error() string { return e.message }

const escapeHint = `write {{"{{"}} for the braces themselves`

var (
	// Braces that no name follows, as in '{{.Names}}', are plain text.
	opening     = regexp.MustCompile(`\{\{[ \t]*(?:"([^"\n]*)"[ \t]*\}\}|'([^'\n]*)'[ \t]*\}\}|([\pL_]))`)
	placeholder = regexp.MustCompile(`^([^{}\n]*)\}\}`)
)

func parseTemplate(text string) (template, error) {
	var t template
	var piece strings.Builder
	for {
		m := opening.FindStringSubmatchIndex(text)
		if m == nil {
			t.text = append(t.text, piece.String()+text)
			return t, nil
		}
		piece.WriteString(text[:m[0]])
		if m[6] < 0 { // a quoted text, as in {{"{{"}}
			piece.WriteString(text[max(m[2], m[4]):max(m[3], m[5])])
			text = text[m[1]:]
			continue
		}
		name := placeholder.FindStringSubmatch(text[m[6]:])
		if name == nil {
			start, _, _ := strings.Cut(text[m[0]:min(len(text), m[0]+24)], "\n")
			message := "the placeholder at " + strings.ToValidUTF8(start, "") + " is not closed: add }}, or " + escapeHint
			return t, &placeholderError{text[m[0]:m[1]], message}
		}
		t.text, t.names = append(t.text, piece.String()), append(t.names, strings.TrimSpace(name[1]))
		piece.Reset()
		text = text[m[6]+len(name[0]):]
	}
}

// Literal returns the template that stands for text itself.
func Literal(text string) string { return opening.ReplaceAllStringFunc(text, escapeOpening) }

func escapeOpening(match string) string { return `{{"{{"}}` + Literal(match[2:]) }

// values returns the value of each placeholder.
func (t *template) values(s *scope) []string {
	values := make([]string, len(t.refs))
	for i := range t.refs {
		values[i] = s.value(&t.refs[i])
	}
	return values
}

func (t *template) fill(s *scope) string { return t.join(t.values(s)) }

// join returns the text with the values in place of the placeholders.
func (t *template) join(values []string) string {
	text := t.text[0]
	for i, value := range values {
		text += value + t.text[i+1]
	}
	return text
}

// pattern fills in a path with wildcards, and returns nothing for one without.
// Only the template's own text can hold wildcards, never a value.
func (t *template) pattern(s *scope) string {
	if !slices.ContainsFunc(t.text, glob.HasWildcards) {
		return ""
	}
	pattern := t.fillPattern(s)
	if filepath.IsAbs(pattern) {
		return filepath.Clean(pattern)
	}
	return filepath.Join(glob.Escape(s.path(".")), pattern)
}

// fillPattern is like fill, for a glob pattern in which values stand for themselves.
func (t *template) fillPattern(s *scope) string {
	values := t.values(s)
	for i, value := range values {
		values[i] = glob.Escape(value)
	}
	return t.join(values)
}
