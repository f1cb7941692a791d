package proc

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// An OpenFile is a file that a process has open for writing.
type OpenFile struct {
	Descriptor int
	Path       string
	Appending  bool
}

// Writing lists the files that a process has open for writing, among those whose paths have a prefix.
func Writing(pid int, prefix string) (files []OpenFile) {
	dir := "/proc/" + strconv.Itoa(pid)
	entries, _ := os.ReadDir(dir + "/fd")
	for _, entry := range entries {
		path, _ := os.Readlink(dir + "/fd/" + entry.Name())
		if !strings.HasPrefix(path, prefix) || strings.HasSuffix(path, " (deleted)") {
			continue
		}
		info, _ := os.ReadFile(dir + "/fdinfo/" + entry.Name())
		_, rest, _ := strings.Cut(string(info), "flags:")
		text, _, _ := strings.Cut(rest, "\n")
		flags, _ := strconv.ParseInt(strings.TrimSpace(text), 8, 64)
		if flags&syscall.O_ACCMODE != syscall.O_RDONLY {
			descriptor, _ := strconv.Atoi(entry.Name())
			files = append(files, OpenFile{descriptor, path, flags&syscall.O_APPEND != 0})
		}
	}
	return files
}
