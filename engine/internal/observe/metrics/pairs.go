package metrics

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mostWords is how many words a name may have. Any more are a sentence.
const mostWords = 4

// statedPairs reads the NAME=VALUE words of a "drover: metric" line.
func statedPairs(text string) (found []sample) {
	for word := range strings.FieldsSeq(text) {
		split := strings.LastIndexByte(word, '=')
		if n, ok := parseNumber(strings.TrimRight(word[split+1:], ",;")); ok && split > 0 {
			found = append(found, n.named(word[:split]))
		}
	}
	return found
}

// guess returns the numbers that a line of output seems to report.
func guess(text string) []sample {
	brace := strings.IndexByte(text, '{')
	if brace < 0 || !isQuote(at(strings.TrimLeft(text[brace+1:], " "), 0)) {
		return pairs(text)
	}
	found := pairs(text[:brace])
	used := walkLiteral(text[brace:], func(f field) {
		if !f.inList {
			found = append(found, f.named(strings.Join(f.path, "/")))
		}
	})
	if used > 0 {
		found = append(found, pairs(text[brace+used:])...)
	}
	return found
}

func isQuote(c byte) bool { return c == '\'' || c == '"' }

// pairs reads name=1.2 and name: 1.2.
func pairs(text string) (found []sample) {
	// Names start at from or later. calls counts the open parentheses within a call, as in Linear(in_features=4).
	from, calls := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '(' && (calls > 0 || isLetter(at(text, i-1)) || isDigit(at(text, i-1))):
			calls++
		case c == ')' && calls > 0:
			calls--
		case (c == '=' || c == ':') && calls == 0:
			n, rest, ok := valueAfter(text[i:])
			if !ok {
				continue
			}
			if name := nameBefore(text[from:i], c); name != "" && (!n.whole || !namesACount(name)) {
				found = append(found, n.named(name))
			}
			from = len(text) - len(rest)
			i = from - 1
		}
	}
	return found
}

// valueAfter reads the number behind the separator with which text starts, unless it is part of something else:
// a date, a time, an address, a version, a list or a sentence.
func valueAfter(text string) (n number, rest string, ok bool) {
	n, rest, ok = cutValue(strings.TrimLeft(text[1:], " \t"))
	if !ok {
		return n, rest, false
	}
	colon := text[0] == ':'
	if colon && n.whole && at(text, 1) != ' ' && at(text, 1) != '\t' {
		return n, rest, false // localhost:29500
	}
	switch next := at(rest, 1); at(rest, 0) {
	case 0, ';', ')', ']', '}', '|', '\t':
		return n, rest, true
	case ' ':
		return n, rest, !colon || !goesOn(n, rest[1:])
	case '%':
		return n, rest[1:], next != '|'
	case ',':
		return n, rest, !isDigit(next)
	case '.':
		return n, rest, next == 0 || next == ' ' || next == '.'
	case ':':
		return n, rest, !n.whole && (next == 0 || next == ' ') // the title of a bar
	case '/':
		return score(n, rest[1:])
	}
	return n, rest, false
}

// goesOn reports whether a number after a colon only starts a row of numbers, or a sentence such as "3 files".
func goesOn(n number, rest string) bool {
	word, _, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	if _, isNumber := parseNumber(word); isNumber {
		return true
	}
	if !n.whole || !isLetter(at(rest, 0)) {
		return false
	}
	separator := strings.IndexAny(rest, ":=")
	return separator < 0 || strings.Count(rest[:separator], " ") >= mostWords-1
}

// score reads the end of "Accuracy: 59/64 (92%)". The percentage tells such a count from a date or a step.
func score(right number, text string) (n number, rest string, ok bool) {
	all, rest, hasTotal := cutNumber(text)
	rest, opens := strings.CutPrefix(rest, " (")
	percent, rest, hasPercent := cutNumber(rest)
	rest, closes := strings.CutPrefix(rest, "%)")
	n = number{value: 100 * right.value / all.value, whole: true}
	return n, rest, hasTotal && opens && hasPercent && closes && math.Abs(n.value-percent.value) <= 1
}

// nameBefore returns the name at the end of text, or "". Before a colon it may have several words.
func nameBefore(text string, separator byte) string {
	text = strings.TrimRight(text, " \t")
	if last := len(text) - 1; isQuote(at(text, last)) {
		if start := strings.LastIndexByte(text[:last], text[last]); start >= 0 {
			return text[start+1 : last]
		}
	}
	start := wordStart(text)
	if start < 0 || at(text, start-1) == '?' || at(text, start-1) == '&' {
		return ""
	}
	phrase := separator == ':' && !strings.ContainsAny(text[start:], "_/")
	for words := 1; at(text, start-1) == ' '; words++ {
		before := wordStart(text[:start-1])
		if before < 0 || !extendsName(text[before:start-1], text[start:], phrase) {
			break
		} else if words == mostWords {
			return ""
		}
		start = before
	}
	return text[start:]
}

// wordStart returns where the word at the end of text starts, or -1 if that word cannot be a name.
func wordStart(text string) int {
	word := text[len(strings.TrimRightFunc(text, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_/.@-", r)
	})):]
	first, _ := utf8.DecodeRuneInString(word)
	if !unicode.IsLetter(first) || strings.HasSuffix(word, ".") {
		return -1
	}
	return len(text) - len(word)
}

// extendsName reports whether a word belongs to the name that follows it.
func extendsName(word, name string, phrase bool) bool {
	switch strings.ToLower(word) {
	case "train", "training", "val", "valid", "validation", "test", "eval", "best":
		return !strings.HasPrefix(name, word)
	case "info", "debug", "warning", "it/s", "s/it":
		return false
	}
	return phrase
}

// isBookkeeping reports whether a name says where or when a program is, and not how well it does.
func isBookkeeping(name string) bool {
	switch strings.TrimPrefix(keyOf(strings.ToLower(name)), "train_") {
	case "v_num", "hp_metric", "epoch", "step", "global_step", "iter", "iteration", "pid", "port", "master_port", "rank",
		"local_rank", "global_rank", "world_size", "seed", "date", "timestamp", "ts", "version", "line", "lineno",
		"trainable_params", "non-trainable_params", "total_params", "total_flops", "modules_in_train_mode",
		"modules_in_eval_mode":
		return true
	}
	return false
}

// namesACount reports whether a whole number with this name is a position, an identifier or a variable's value.
func namesACount(name string) bool {
	last := name[strings.LastIndexByte(name, ' ')+1:]
	switch strings.ToLower(last) {
	case "batch", "fold", "id", "index", "code", "exitcode", "status", "errno", "device", "gpu", "host", "job", "task",
		"error", "warning", "info", "note", "progress":
		return true
	}
	return isBookkeeping(last) || strings.Contains(name, "_") && name == strings.ToUpper(name)
}
