package metrics

import (
	"math"
	"strconv"
	"strings"
)

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// digits counts the digits at the start of text.
func digits(text string) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// at returns a byte of text, or zero beyond its end.
func at(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// A number is a value as it was written.
type number struct {
	value, rounding float64
	// whole is set if it has only digits.
	whole bool
}

func (n number) named(name string) sample { return sample{name, n.value, n.rounding} }

// cutNumber reads the number at the start of text.
func cutNumber(text string) (n number, rest string, ok bool) {
	sign := 0
	if at(text, 0) == '-' || at(text, 0) == '+' {
		sign = 1
	}
	if isLetter(at(text, sign)) {
		return cutNotFinite(text, sign)
	}
	end := sign + digits(text[sign:])
	if width := end - sign; 0 < width && width <= 3 && text[sign] != '0' {
		for at(text, end) == ',' && digits(text[end+1:]) == 3 {
			end += len(",000")
		}
	}
	integerEnd, place := end, 0
	if at(text, end) == '.' && isDigit(at(text, end+1)) {
		place = -digits(text[end+1:])
		end += 1 - place
	}
	if at(text, end)|0x20 == 'e' {
		start := end + 1
		if at(text, start) == '-' || at(text, start) == '+' {
			start++
		}
		if width := digits(text[start:]); width > 0 {
			exponent, _ := strconv.Atoi(text[end+1 : start+width])
			place, end = place+exponent, start+width
		}
	}
	if end == sign {
		return number{}, text, false
	}
	value, err := strconv.ParseFloat(strings.ReplaceAll(text[:end], ",", ""), 64)
	return number{value, math.Pow10(place) / 2, end == integerEnd}, text[end:], err == nil
}

func cutNotFinite(text string, sign int) (n number, rest string, ok bool) {
	end := sign
	for isLetter(at(text, end)) {
		end++
	}
	switch word := text[sign:end]; {
	case strings.EqualFold(word, "nan"):
		return number{value: math.NaN()}, text[end:], true
	case strings.EqualFold(word, "inf"), strings.EqualFold(word, "infinity"):
		n.value, _ = strconv.ParseFloat(text[:end], 64)
		return n, text[end:], true
	}
	return number{}, text, false
}

// parseNumber reads a text that is one number and nothing else.
func parseNumber(text string) (number, bool) {
	n, rest, ok := cutNumber(strings.TrimSpace(text))
	return n, ok && (rest == "" || rest == "." || rest == "%")
}

// cutValue is like [cutNumber], but also takes the number out of quotes, "tensor(0.3)" and "np.float32(0.3)".
func cutValue(text string) (n number, rest string, ok bool) {
	if quote := at(text, 0); quote == '\'' || quote == '"' {
		n, rest, ok = cutNumber(text[1:])
		rest, closed := strings.CutPrefix(rest, text[:1])
		return n, rest, ok && closed
	}
	for _, wrapper := range [...]string{"tensor(", "np.float64(", "np.float32(", "np.float16(", "np.int64(", "Array("} {
		if inside, wrapped := strings.CutPrefix(text, wrapper); wrapped {
			n, rest, ok = cutNumber(inside)
			_, rest, closed := strings.Cut(rest, ")")
			return n, rest, ok && closed
		}
	}
	return cutNumber(text)
}
