package view

import (
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"drover/engine/runfile"
)

// Resolve makes a path absolute, without looking at the disk.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Exactly returns the glob that matches a path alone.
func Exactly(path string) string {
	var b strings.Builder
	for i := range len(path) {
		if strings.IndexByte(`\*?[]{}`, path[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(path[i])
	}
	return b.String()
}

// GlobOf returns the glob that matches just the given files.
func GlobOf(paths []string) string {
	if len(paths) == 1 {
		return Exactly(paths[0])
	}
	dir := filepath.Dir(paths[0])
	for _, path := range paths {
		for dir != filepath.Dir(dir) && !strings.HasPrefix(path, dir+"/") {
			dir = filepath.Dir(dir)
		}
	}
	dir = strings.TrimSuffix(dir, "/") + "/"
	names := make([]string, len(paths))
	for i, path := range paths {
		// A comma would part the name, and has no escape; any one letter stands for it.
		names[i] = strings.ReplaceAll(Exactly(strings.TrimPrefix(path, dir)), ",", "?")
	}
	return Exactly(dir) + "{" + strings.Join(names, ",") + "}"
}

// ListOf writes items as a list field takes them.
func ListOf(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = runfile.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// Words writes paths for a run file's shell line, each as one word.
func Words(paths []string) string {
	words := make([]string, len(paths))
	for i, path := range paths {
		words[i] = word(path)
	}
	return runfile.Literal(strings.Join(words, " "))
}

func word(path string) string {
	// Only a NUL cannot be quoted, and no path holds one.
	quoted, _ := syntax.Quote(path, syntax.LangBash)
	return quoted
}
