package view

import (
	"strconv"
	"strings"
)

// Indices lists tasks as users write them: "0-3, 7".
type Indices struct{ ranges [][2]int }

// Add adds count tasks from first on, which come after all the earlier ones.
func (x *Indices) Add(first, count int) {
	if n := len(x.ranges); n > 0 && x.ranges[n-1][1] == first-1 {
		x.ranges[n-1][1] += count
	} else {
		x.ranges = append(x.ranges, [2]int{first, first + count - 1})
	}
}

func (x *Indices) String() string {
	parts := make([]string, len(x.ranges))
	for i, r := range x.ranges {
		parts[i] = strconv.Itoa(r[0])
		if r[1] > r[0] {
			parts[i] += "-" + strconv.Itoa(r[1])
		}
	}
	return strings.Join(parts, ", ")
}
