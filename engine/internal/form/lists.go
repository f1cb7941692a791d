package form

import (
	"slices"
	"strconv"
	"strings"
)

// ReplaceList gives other values to one of the lists among some arguments, counted from 0.
// It reports false if braces cannot hold those values.
func ReplaceList(arguments string, number int, values []string) (string, bool) {
	old, found := listNumber(arguments, number)
	if !found {
		return "", false
	}
	start := len(arguments) - old.tail
	with := func(inside string) string {
		return arguments[:start] + "{" + inside + "}" + arguments[start+old.length:]
	}
	if old.Items == nil && countUp(values) {
		return with(values[0] + ".." + values[len(values)-1]), true
	}
	items := make([]string, len(values))
	for i, value := range values {
		switch {
		case value == "" || plainText.MatchString(value):
			items[i] = value
		case slices.Contains(values, ""): // only simple words may stand beside an empty item
			return "", false
		case strings.Contains(value, "'"):
			items[i] = `"` + value + `"`
		default:
			items[i] = "'" + value + "'"
		}
	}
	text := with(strings.Join(items, ","))
	again, _ := listNumber(text, number)
	return text, slices.Equal(again.Items, values)
}

func listNumber(arguments string, number int) (Braces, bool) {
	words, _ := SplitArguments(arguments) // a text with a mistake has no lists
	for _, w := range words {
		if number < len(w.Lists) {
			return w.Lists[number], true
		}
		number -= len(w.Lists)
	}
	return Braces{}, false
}

// countUp reports whether the values are whole numbers in a row.
func countUp(values []string) bool {
	if len(values) == 0 {
		return false
	}
	first, _ := strconv.Atoi(values[0])
	for i, value := range values {
		if value != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}
