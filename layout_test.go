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

const inside = "engine/internal/"

// These are the arrows in docs/architecture.md. A path stands for a package and all that is under it.
var (
	topArrows = map[string][]string{
		".":         {"app"},
		"app":       {"engine", "assets"},
		"engine":    {"transport"},
		"transport": {},
		"assets":    {},
	}
	engineArrows = map[string][]string{
		"foreground": {"observe"},
		"master":     {"foreground", "worker", "merge", "observe", "files", "protocol", "config", "poll", "contain"},
		"worker":     {"merge", "observe", "files", "protocol", "config", "poll", "contain"},
		"merge":      {"files", "protocol", "contain"},
		"observe":    {"config"},
		"files":      {"protocol", "poll"},
		"protocol":   {"merge/plan", "files/executable", "files/outputs", "files/filemark", "config/visible", "observe/series", "poll", "contain"},
		"form":       {"config", "files/glob"},
		"config":     {"files/atomicfile", "files/glob", "poll"},
		"poll":       {},
		"contain":    {},
	}
	// neverReaches lists what a package must not import, directly or through others.
	neverReaches = map[string][]string{
		inside + "master/scheduler": {"transport", "github.com/quic-go", inside + "master/journal", inside + "worker"},
		inside + "master/placement": {"transport", inside + "master/scheduler", inside + "master/record"},
		inside + "master/view":      {inside + "master/scheduler"},
		"app/internal/view":         {"fyne.io"},
	}
)

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path+"/", root+"/") })
}

// imports returns what each package's source imports, with our own packages by their folders.
func imports(t *testing.T) map[string][]string {
	all, documented := map[string][]string{}, map[string]bool{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if name := entry.Name(); entry.IsDir() && (name[0] == '.' || name == "testdata" || name == "drover-runs") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			return err
		}
		dir := filepath.Dir(path)
		documented[dir] = documented[dir] || file.Doc != nil
		all[dir] = append(all[dir], dir)
		for _, spec := range file.Imports {
			all[dir] = append(all[dir], strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), "drover/"))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for dir, has := range documented {
		if !has {
			t.Errorf("%s has no package comment", dir)
		}
	}
	return all
}

// checkArrows holds the packages under a folder to the arrows between its subfolders.
func checkArrows(t *testing.T, all map[string][]string, folder string, arrows map[string][]string) {
	for dir, imported := range all {
		from, within := strings.CutPrefix(dir, folder)
		top, _, _ := strings.Cut(from, "/")
		allowed, known := arrows[top]
		if within && !known {
			t.Errorf("%s lies outside the known folders", dir)
		}
		for _, path := range imported {
			to, sibling := strings.CutPrefix(path, folder)
			if within && sibling && all[path] != nil && !under(to, top) && !under(to, allowed...) {
				t.Errorf("%s imports %s, and %s may import only %v", dir, path, top, allowed)
			}
		}
	}
}

func TestLayout(t *testing.T) {
	all := imports(t)
	checkArrows(t, all, "", topArrows)
	checkArrows(t, all, inside, engineArrows)
	for dir, imported := range all {
		usesFyne := slices.ContainsFunc(imported, func(path string) bool { return under(path, "fyne.io") })
		if usesFyne && !under(dir, "app/internal/window") {
			t.Errorf("%s imports Fyne, which is for the window alone", dir)
		}
	}
	for start, forbidden := range neverReaches {
		if all[start] == nil {
			t.Errorf("there is no package %s", start)
		}
		for reached := []string{start}; len(reached) > 0; reached = reached[1:] {
			for _, path := range all[reached[0]] {
				if under(path, forbidden...) {
					t.Fatalf("%s reaches %s, through %s", start, path, reached[0])
				}
				if path != reached[0] && !slices.Contains(reached, path) {
					reached = append(reached, path)
				}
			}
		}
	}
}
