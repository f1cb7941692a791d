package view

import (
	"slices"
	"strings"
)

// A Spread is what some values, such as the names of a session's movies, have in common. The zero Spread has seen none.
type Spread struct {
	first  string
	varies bool
	// folder is the start of first up to a slash, as far as all values have it.
	folder string
	// fromStart and fromEnd hold the words that all values have at the same place, and "" elsewhere.
	fromStart, fromEnd []string
}

const separators = "_-/. "

// wordsOf cuts a value before and after each separator.
func wordsOf(value string) (words []string) {
	for value != "" {
		end := strings.IndexAny(value, separators)
		if end < 0 {
			end = len(value)
		}
		end = max(end, 1)
		words, value = append(words, value[:end]), value[end:]
	}
	return words
}

// Learn takes note of a value.
func (s *Spread) Learn(value string) {
	if s.fromStart == nil {
		s.first, s.folder = value, value[:strings.LastIndexByte(value, '/')+1]
		s.fromStart = append([]string{}, wordsOf(value)...)
		s.fromEnd = slices.Clone(s.fromStart)
		slices.Reverse(s.fromEnd)
	}
	if value == s.first {
		return
	}
	s.varies = true
	for s.folder != "" && (value == s.folder || !strings.HasPrefix(value, s.folder)) {
		s.folder = s.folder[:strings.LastIndexByte(s.folder[:len(s.folder)-1], '/')+1]
	}
	words := wordsOf(value)
	for i := range s.fromStart {
		if i >= len(words) || words[i] != s.fromStart[i] {
			s.fromStart[i] = ""
		}
		if i >= len(words) || words[len(words)-1-i] != s.fromEnd[i] {
			s.fromEnd[i] = ""
		}
	}
}

// Whole returns a value without the folder that all share.
func (s *Spread) Whole(value string) string { return strings.TrimPrefix(value, s.folder) }

// Brief is Whole with an ellipsis for each longer stretch of words that all share.
func (s *Spread) Brief(value string) string {
	const worthwhile = 5
	var brief, shared string
	endStretch := func() {
		if len(shared) >= worthwhile {
			shared = "…"
		}
		brief, shared = brief+shared, ""
	}
	words := wordsOf(value)
	for i := len(words) - len(wordsOf(s.Whole(value))); i < len(words); i++ {
		back := len(words) - 1 - i
		if i < len(s.fromStart) && s.fromStart[i] != "" || back < len(s.fromEnd) && s.fromEnd[back] != "" {
			shared += words[i]
			continue
		}
		endStretch()
		brief += words[i]
	}
	if brief == "" {
		return s.Whole(value)
	}
	endStretch()
	return brief
}
