package form

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Word is one of a program's arguments as the user typed it, in shell syntax,
// with its lists in braces taken out: Prefix, Text[0], Lists[0], Text[1] and so on.
type Word struct {
	// Option is the option whose value the word holds, if any. Prefix is "--name="
	// where the word holds the option too.
	Option, Prefix string
	Text           []string
	Lists          []Braces
}

// Braces is a list like {0,0.1}, or, with no Items, a range like {1..5} or {0..100..10}.
type Braces struct {
	Items             []string
	First, Last, Step int64
	// tail is the length of the arguments from the opening brace on, and length that of the list.
	tail, length int
}

var (
	plainText = regexp.MustCompile(`^[\w.+:/-]+$`)
	// optionWord needs a letter after the dashes, so that -1 is no option.
	optionWord   = regexp.MustCompile(`^--?\pL[\pL\d_.-]*$`)
	assignment   = regexp.MustCompile(`^[-+]*\pL[\pL\d_./-]*=`)
	braceRange   = regexp.MustCompile(`^ *(-?\d{1,18})\.\.(-?\d{1,18})(?:\.\.(\d{1,18}))? *$`)
	paddedNumber = regexp.MustCompile(`^-?0\d`)
	// kept matches what passes to the shell as it is, whatever it holds: a
	// placeholder, an expansion, a quoted text or an escaped character.
	kept = regexp.MustCompile(`^(?s:\{\{[^{}]*\}\}|\$\{[^}]*\}|\$\([^()]*\)|'[^']*'|"(?:[^"\\]|\\.)*"|\\.)`)
	// blank matches what separates words: spaces, a continued line, and a comment after either.
	blank     = regexp.MustCompile(`^(?:(?:\s|\\\r?\n)+(?:#[^\n]*)?)+`)
	braceItem = regexp.MustCompile(`^\s*(?:"([^"]*)"\s*|'([^']*)'\s*|([^,{}"'$]*))([,}])`)
)

// padded spells a range out with leading zeros, as the shell does for {01..12}.
func (b Braces) padded(width int) (list Braces, err error) {
	const most = 100_000
	step := max(b.Step, 1)
	if (b.Last-b.First)/step >= most {
		return list, fmt.Errorf("a range with leading zeros can have at most %d values", most)
	}
	for n := b.First; n <= b.Last; n += step {
		list.Items = append(list.Items, fmt.Sprintf("%0*d", width, n))
	}
	return list, nil
}

// Plain reports whether the word's value is the same text to the shell as to drover.
func (w Word) Plain() bool { return len(w.Lists) == 0 && plainText.MatchString(w.Text[0]) }

// SplitArguments reads a program's arguments. Line ends count as spaces.
func SplitArguments(text string) (words []Word, err error) {
	if strings.ContainsAny(text, "\u00a0\u202f") {
		return nil, errors.New("this holds a no-break space: type its spaces again")
	}
	option := "" // the option that waits for its value
	for text = " " + text; ; {
		text = text[len(blank.FindString(text)):]
		if text == "" {
			return words, nil
		}
		var w Word
		w, text, err = readWord(text)
		if err != nil {
			return nil, err
		}
		switch {
		case w.Prefix != "" && (option == "" || w.Prefix[0] == '-' || len(w.Lists) > 0):
			w.Option = strings.TrimSuffix(w.Prefix, "=")
			option = ""
		case len(w.Lists) == 0 && optionWord.MatchString(w.Text[0]):
			option = w.Text[0]
		default:
			w.Option = option
			option = ""
		}
		words = append(words, w)
	}
}

func readWord(text string) (w Word, rest string, err error) {
	w = Word{Prefix: assignment.FindString(text), Text: []string{""}}
	text = text[len(w.Prefix):]
	for text != "" && !blank.MatchString(text) {
		piece := kept.FindString(text)
		switch {
		case piece != "":
		case text[0] == '{':
			list, length, err := readBraces(text)
			if err != nil {
				return w, "", err
			}
			if length > 0 {
				list.tail, list.length = len(text), length
				w.Lists, w.Text = append(w.Lists, list), append(w.Text, "")
				text = text[length:]
				continue
			}
			piece = "{"
		case strings.ContainsAny(text[:1], `'"`):
			return w, "", fmt.Errorf("a %s is not closed", text[:1])
		case strings.ContainsAny(text[:1], "\\`;&|<>()"):
			return w, "", fmt.Errorf("%s means something to the shell: put the argument in single quotes", text[:1])
		default:
			piece = text[:1]
		}
		w.Text[len(w.Text)-1] += piece
		text = text[len(piece):]
	}
	return w, text, nil
}

// readBraces returns the list that text starts with and its length, which is
// zero for braces that are plain text, as in {} or {name}.
func readBraces(text string) (list Braces, length int, err error) {
	inside, _, closed := strings.Cut(text[1:], "}")
	if !closed {
		return list, 0, errors.New("a { is not closed: write a list as {0,0.1}, or put the argument in single quotes")
	}
	if ends := braceRange.FindStringSubmatch(inside); ends != nil {
		list.First, _ = strconv.ParseInt(ends[1], 10, 64)
		list.Last, _ = strconv.ParseInt(ends[2], 10, 64)
		list.Step, _ = strconv.ParseInt(ends[3], 10, 64)
		if list.First > list.Last {
			err = fmt.Errorf("{%s} is empty: write the smaller number first", inside)
		} else if paddedNumber.MatchString(ends[1]) || paddedNumber.MatchString(ends[2]) {
			list, err = list.padded(max(len(ends[1]), len(ends[2])))
		}
		return list, len(inside) + 2, err
	}
	if !strings.Contains(inside, ",") {
		if strings.Contains(inside, "..") {
			err = fmt.Errorf("{%s} is not a range of whole numbers: list the values with commas between them", inside)
		}
		return list, 0, err
	}
	for length = 1; ; {
		item := braceItem.FindStringSubmatch(text[length:])
		if item == nil {
			return list, 0, fmt.Errorf("{%s} is not a list of plain or quoted values: "+
				"to pass it as it is, put it in single quotes", inside)
		}
		list.Items = append(list.Items, item[1]+item[2]+strings.TrimSpace(item[3]))
		length += len(item[0])
		if item[4] == "}" {
			return list, length, nil
		}
	}
}
