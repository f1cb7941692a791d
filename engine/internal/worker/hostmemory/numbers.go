package hostmemory

import (
	"os"
	"strconv"
	"strings"
)

// numbers is the text of one of the kernel's files with a name and a number on each line: meminfo, vmstat, a process's
// status and smaps_rollup, and a cgroup's statistics and events.
type numbers string

// readNumbers returns an empty text for a file that cannot be read.
func readNumbers(path string) numbers {
	data, _ := os.ReadFile(path)
	return numbers(data)
}

// find returns the number with that name. Sizes are in bytes.
func (n numbers) find(name string) (value int64, found bool) {
	for line := range strings.Lines(string(n)) {
		rest, named := strings.CutPrefix(line, name)
		if !named || rest == "" || rest[0] != ':' && rest[0] != ' ' {
			continue
		}
		digits, inKiB := strings.CutSuffix(strings.TrimSpace(rest[1:]), " kB")
		if value, found = numbers(digits).alone(); inKiB {
			value = min(value, unlimited>>10) << 10
		}
		return value, found
	}
	return 0, false
}

// sum adds up the numbers with those names. A missing one counts as zero.
func (n numbers) sum(names ...string) (total int64) {
	for _, name := range names {
		value, _ := n.find(name)
		total += value
	}
	return total
}

// unlimited is more than any host has, and small enough to add up.
const unlimited = 1 << 56

// alone reads a text that is one number.
func (n numbers) alone() (value int64, found bool) {
	whole, err := strconv.ParseUint(strings.TrimSpace(string(n)), 10, 64)
	if err != nil {
		return 0, false
	}
	return int64(min(whole, unlimited)), true
}
