package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestLayout holds the tree to the arrows in docs/architecture.md.
func TestLayout(t *testing.T) {
	mayImport := map[string][]string{
		".":         {"app"},
		"app":       {"app", "engine", "assets"},
		"engine":    {"engine", "transport"},
		"transport": {"transport"},
		"assets":    {},
	}
	documented := map[string]bool{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata" || entry.Name() == "drover-runs") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(path, ".go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			return err
		}
		dir := filepath.Dir(path)
		top, _, _ := strings.Cut(dir, "/")
		if _, known := mayImport[top]; !known {
			t.Errorf("%s lies outside app, engine, transport and assets", path)
		}
		if !strings.HasSuffix(path, "_test.go") {
			documented[dir] = documented[dir] || file.Doc != nil
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			ours, isOurs := strings.CutPrefix(imported, "drover/")
			// Tests of the whole binary may speak to it as a worker would.
			posing := ours == "transport" && strings.HasSuffix(path, "_test.go")
			if to, _, _ := strings.Cut(ours, "/"); isOurs && !posing && !slices.Contains(mayImport[top], to) {
				t.Errorf("%s imports %s, and %s may import only %v", path, imported, top, mayImport[top])
			}
			if strings.HasPrefix(imported, "fyne.io/") && !strings.HasPrefix(dir+"/", "app/internal/window/") {
				t.Errorf("%s imports Fyne, which is for the window alone", path)
			}
		}
		return nil
	})
	if err != nil || len(documented) < len(mayImport) {
		t.Fatalf("found %d packages: %v", len(documented), err)
	}
	for dir, has := range documented {
		if !has {
			t.Errorf("%s has no package comment", dir)
		}
	}
}
