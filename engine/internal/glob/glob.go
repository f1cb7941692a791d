// Package glob lists the files that a pattern matches, in the order in which
// a person would count them. As in a shell, wildcards pass over hidden files
// and ** does not follow links. They also pass over drover's own output.
package glob

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// runs is the folder in which output lands by default. Without the exception,
// a second run of **/*.mrc would take the first one's results for inputs.
const runs = "drover-runs"

// Escape returns the pattern that matches path alone.
func Escape(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`).Replace(path)
}

// Valid reports whether the brackets and braces of a pattern are closed.
func Valid(pattern string) bool { return doublestar.ValidatePattern(pattern) }

// Match reports whether pattern matches path, without looking at the disk.
func Match(pattern, path string) bool { return doublestar.MatchUnvalidated(pattern, path) }

// Base returns the folder in which the wildcards of a pattern start.
func Base(pattern string) string {
	base, _ := split(pattern)
	return base
}

func split(pattern string) (base, rest string) {
	var literal []byte
	for i := 0; i < len(pattern) && !strings.ContainsRune("*?[{", rune(pattern[i])); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		if literal = append(literal, pattern[i]); pattern[i] == '/' {
			base, rest = string(literal), pattern[i+1:]
		}
	}
	return filepath.Clean(base), rest
}

// List returns the matches of an absolute pattern, and fails past limit.
func List(pattern string, limit int) ([]string, error) {
	base, rest := split(pattern)
	options := []doublestar.GlobOption{doublestar.WithNoHidden()}
	if strings.Contains(rest, "**") {
		options = append(options, doublestar.WithNoFollow())
	}
	if strings.HasSuffix(rest, "**") {
		options = append(options, doublestar.WithFilesOnly())
	}
	var paths []string
	err := doublestar.GlobWalk(folder{base, strings.Contains(rest, runs)}, cmp.Or(rest, "."), func(path string, _ fs.DirEntry) error {
		if len(paths) == limit {
			return fmt.Errorf("more than %d files match: narrow the pattern", limit)
		}
		paths = append(paths, filepath.Join(base, path))
		return nil
	}, options...)
	if len(paths) == 0 {
		if _, denied := os.ReadDir(base); errors.Is(denied, fs.ErrPermission) {
			return nil, denied
		}
	}
	slices.SortFunc(paths, Compare)
	return slices.Compact(paths), err
}

// A folder is like [os.DirFS], but takes names that are not UTF-8.
type folder struct {
	dir       string
	listsRuns bool
}

func (f folder) Open(name string) (fs.File, error)     { return os.Open(filepath.Join(f.dir, name)) }
func (f folder) Stat(name string) (fs.FileInfo, error) { return os.Stat(filepath.Join(f.dir, name)) }

func (f folder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(filepath.Join(f.dir, name))
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == runs && !f.listsRuns }), err
}

// Compare orders names so that "frame2" comes before "frame10".
func Compare(a, b string) int {
	x, y := a, b
	for x != "" && y != "" {
		nx, ny := digits(x), digits(y)
		order := cmp.Compare(x[0], y[0])
		if nx > 0 && ny > 0 {
			p, q := strings.TrimLeft(x[:nx], "0"), strings.TrimLeft(y[:ny], "0")
			order = cmp.Or(cmp.Compare(len(p), len(q)), cmp.Compare(p, q))
		}
		if order != 0 {
			return order
		}
		x, y = x[max(nx, 1):], y[max(ny, 1):]
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(a, b))
}

func digits(s string) (n int) {
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}
