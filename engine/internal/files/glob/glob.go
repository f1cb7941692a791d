// Package glob lists the files that a pattern matches, in natural order (frame2 before frame10). As in bash, wildcards
// skip hidden files, and ** looks into a linked folder but not below it. Wildcards also skip drover's own output.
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

// runs is the default folder for output. If wildcards entered it, a second run of **/*.mrc would take the first run's
// results as inputs.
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

// IsFolder reports whether a pattern has no wildcards, and names a folder.
func IsFolder(pattern string) bool {
	base, rest := split(pattern + "/")
	return rest == "" && isFolder(base)
}

func split(pattern string) (base, rest string) {
	var literal []byte
	for i := 0; i < len(pattern) && !strings.ContainsRune("*?[{", rune(pattern[i])); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		literal = append(literal, pattern[i])
		if pattern[i] == '/' {
			base, rest = string(literal), pattern[i+1:]
		}
	}
	return filepath.Clean(base), rest
}

// HasWildcards reports whether text would be more than a plain path as a pattern.
func HasWildcards(text string) bool { return strings.ContainsAny(text, "*?[{") }

// Find returns the files that a path stands for, where the path may hold wildcards. pattern is the path with its
// literal parts escaped, or empty if the whole path is literal. Brackets and braces are wildcards only if no file has
// exactly that name.
func Find(path, pattern string, limit int) ([]string, error) {
	if !strings.ContainsAny(strings.NewReplacer(`\\`, "", `\*`, "", `\?`, "").Replace(pattern), "*?") {
		if _, err := os.Stat(path); err == nil {
			return []string{path}, nil
		}
	}
	if pattern == "" {
		return nil, nil
	}
	return List(pattern, limit)
}

// List returns the matches of an absolute pattern in order, and fails past limit.
func List(pattern string, limit int) ([]string, error) {
	var paths []string
	err := Walk(pattern, func(path string) error {
		if len(paths) == limit {
			return TooMany(limit)
		}
		paths = append(paths, path)
		return nil
	})
	slices.SortFunc(paths, Compare)
	return slices.Compact(paths), err
}

// TooMany is the error for a pattern with more than limit matches.
func TooMany(limit int) error {
	return fmt.Errorf("more than %d files match: narrow the pattern", limit)
}

// Walk calls visit for each match of an absolute pattern, until visit fails. Matches are unordered, and may repeat.
func Walk(pattern string, visit func(path string) error) error {
	base, rest := split(pattern)
	found := false
	err := walk(folder{base, strings.Contains(rest, runs)}, rest, func(path string) error {
		found = true
		return visit(path)
	})
	if !found {
		if _, denied := os.ReadDir(base); errors.Is(denied, fs.ErrPermission) {
			return denied
		}
	}
	return err
}

// walk handles the first ** of a pattern itself, because the library follows either all links or none.
func walk(in folder, pattern string, visit func(path string) error) error {
	head, tail, deep := strings.Cut("/"+pattern, "/**/")
	if !deep && strings.HasSuffix(head, "/**") {
		return walk(in, pattern+"/*", func(path string) error {
			if isFolder(path) {
				return nil
			}
			return visit(path)
		})
	}
	if !deep || !Valid(head) {
		options := []doublestar.GlobOption{doublestar.WithNoHidden()}
		if strings.Contains(pattern, "**") {
			options = append(options, doublestar.WithNoFollow())
		}
		return doublestar.GlobWalk(in, cmp.Or(pattern, "."), func(path string, _ fs.DirEntry) error {
			return visit(filepath.Join(in.dir, path))
		}, options...)
	}
	if head == "" {
		return walkBelow(in, in.dir, tail, visit)
	}
	return walk(in, head[1:]+"/", func(dir string) error {
		return walkBelow(folder{dir, in.listsRuns}, dir, tail, visit)
	})
}

// walkBelow matches a pattern in a folder and in all below it. It looks into a link to a folder outside top, and goes
// no deeper there.
func walkBelow(in folder, top, pattern string, visit func(path string) error) error {
	if err := walk(in, pattern, visit); err != nil {
		return err
	}
	entries, _ := in.ReadDir(".")
	for _, e := range entries {
		inner := folder{filepath.Join(in.dir, e.Name()), in.listsRuns}
		var err error
		switch {
		case strings.HasPrefix(e.Name(), "."):
		case e.IsDir():
			err = walkBelow(inner, top, pattern, visit)
		case e.Type() == fs.ModeSymlink && isFolder(inner.dir) && leadsAway(inner.dir, top):
			err = walk(inner, pattern, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leadsAway reports whether a link points to files that a walk of top would not find otherwise. Following any other
// link would list files twice.
func leadsAway(link, top string) bool {
	target, _ := filepath.EvalSymlinks(link)
	top, _ = filepath.EvalSymlinks(top)
	inner, inside := strings.CutPrefix(target+"/", top+"/")
	return !inside || strings.Contains("/"+inner, "/.")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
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
