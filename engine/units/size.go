package units

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const prefixes = "KMGTPE"

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d*)?|\.\d+) ?(?:([kmgtpe])i?b?|(b|bytes?))?$`)

// ParseSize reads "6 GiB" or "512M" as bytes. Every unit is binary, so "8 GB"
// means what it does on a card's box. A number other than 0 needs a unit.
func ParseSize(text string) (int64, error) {
	s := normalize(text)
	m := sizePattern.FindStringSubmatch(s)
	switch {
	case len(s) > maxText:
		return 0, fmt.Errorf("a size has at most %d characters", maxText)
	case s == "0":
		return 0, nil
	case decimalComma.MatchString(s):
		return 0, fmt.Errorf("%q has a comma: write it like 1.5 GiB or 1500 MiB", text)
	case m == nil:
		return 0, fmt.Errorf("%q is not a size: write it like 6 GiB or 512 MiB", text)
	case m[2] == "" && m[3] == "":
		return 0, fmt.Errorf("%q has no unit: write %[2]s GiB or %[2]s MiB", text, m[1])
	}
	unit := int64(1)
	if m[2] != "" {
		unit <<= 10 * (1 + strings.Index(prefixes, strings.ToUpper(m[2])))
	}
	n, fits := roundUp(scale(m[1], unit))
	if !fits {
		return 0, fmt.Errorf("%q is too large", text)
	}
	return n, nil
}

// FormatSize writes bytes for people, to one decimal: "6.1 GiB", "20 GiB".
func FormatSize(bytes int64) string {
	if bytes < 1024 {
		return strconv.FormatInt(bytes, 10) + " B"
	}
	value, i := float64(bytes)/1024, 0
	for ; value >= 1023.95; i++ {
		value /= 1024
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + prefixes[i:i+1] + "iB"
}
