package view

import (
	"cmp"
	"strings"
)

// Natural compares names as people do: node2 comes before node10.
func Natural(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		m, n := digits(x), digits(y)
		order := cmp.Compare(x[0], y[0])
		if m > 0 && n > 0 {
			p, q := strings.TrimLeft(x[:m], "0"), strings.TrimLeft(y[:n], "0")
			order = cmp.Or(cmp.Compare(len(p), len(q)), cmp.Compare(p, q))
		}
		if order != 0 {
			return order
		}
		x, y = x[max(m, 1):], y[max(n, 1):]
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func digits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
