package model

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"drover/app/internal/view"
	"drover/app/internal/view/preview"
	"drover/engine/api"
)

const (
	// TreeRow is the height of a row of the tree, in points.
	TreeRow = 24
	// groupSize is the most task folders, or groups of them, that are listed side by side.
	groupSize = 100
)

// A Tree lists a run's folders. Those that lead to the shown file and to the selected task open by themselves.
type Tree struct {
	Rows   []Branch
	Scroll view.Scroll

	results *Results
	// opened holds what the user has opened or closed, and listed the folders whose entries are on show.
	opened map[string]bool
	listed []string
	// shown and task are the paths that were last revealed. Wanted is the one to scroll to, once it has a row.
	shown, task, wanted string
}

// A Branch is a row of the tree: a file, a folder, a group of task folders, or a note, which has no path.
type Branch struct {
	preview.Entry
	Depth       int
	Open, Group bool
}

func (t *Tree) update(r *Results) {
	if t.results == nil {
		t.results, t.opened = r, map[string]bool{}
	}
	if task := r.Task.Dir(); task != t.task && r.Selection.picked {
		t.task = task
		t.reveal(task)
	}
	if t.shown != r.Shown.Path {
		t.shown = r.Shown.Path
		if _, _, inTask := taskOf(t.shown); t.wanted == "" || inTask {
			t.reveal(t.shown)
		}
	}
	before := slices.Clone(t.listed)
	t.Rows, t.listed = t.Rows[:0], t.listed[:0]
	t.addFolder(".", 0)
	if !slices.Equal(before, t.listed) {
		r.Load() // a folder that has just opened is listed at once
	}
	if t.wanted == "" || t.Scroll.Seen == 0 {
		return
	}
	if i := slices.IndexFunc(t.Rows, func(b Branch) bool { return b.Path == t.wanted }); i >= 0 {
		t.Scroll.Reveal(float64(i)*TreeRow, TreeRow)
		t.wanted = ""
	}
}

func (t *Tree) reveal(file string) {
	t.wanted = file
	for dir := path.Dir(file); dir != path.Dir(dir); dir = path.Dir(dir) {
		if !t.opened[dir] {
			delete(t.opened, dir)
		}
	}
}

// add appends a row, and reports whether it is open.
func (t *Tree) add(b Branch, openByItself bool) bool {
	open, set := t.opened[b.Path]
	b.Open = b.Dir && (open || !set && openByItself)
	t.Rows = append(t.Rows, b)
	return b.Open
}

func (t *Tree) addEntry(e preview.Entry, depth int) {
	leadsTo := func(file string) bool { return strings.HasPrefix(file+"/", e.Path+"/") }
	byItself := e.Dir && (e.Path == "results" || e.Path == "merged" || leadsTo(t.results.Task.Dir()) || leadsTo(t.shown))
	if t.add(Branch{Entry: e, Depth: depth}, byItself) {
		t.addFolder(e.Path, depth+1)
	}
}

func (t *Tree) addFolder(dir string, depth int) {
	if count := t.results.tasksIn(dir); count > 0 {
		t.addTasks(dir, 0, count, depth)
		return
	}
	t.listed = append(t.listed, dir)
	entries, known := t.results.listing.folders[dir]
	note := func(text string) {
		t.Rows = append(t.Rows, Branch{Entry: preview.Entry{File: api.File{Name: text}}, Depth: depth})
	}
	switch {
	case !known:
		note("Loading…")
	case len(entries) == 0:
		note("Empty")
	case len(entries) > preview.ListLimit*99/100: // hidden files count towards the limit
		note("At most " + view.Number(preview.ListLimit) + " are listed")
	}
	for _, e := range entries {
		t.addEntry(e, depth)
	}
}

// addTasks lists the folders of the tasks from first up to end, in groups if they are many.
func (t *Tree) addTasks(dir string, first, end, depth int) {
	size := 1
	for size*groupSize < end-first {
		size *= groupSize
	}
	selected := t.results.Task
	for from := first; from < end; from += size {
		to, name := min(from+size, end), strconv.Itoa(from)
		if size > 1 {
			name += " to " + strconv.Itoa(to-1)
		}
		e := preview.Entry{Path: dir + "/" + name, File: api.File{Name: name, Dir: true}}
		holds := path.Dir(selected.Dir()) == dir && selected.Index >= from && selected.Index < to
		if size == 1 {
			t.addEntry(e, depth)
		} else if t.add(Branch{Entry: e, Depth: depth, Group: true}, holds) {
			t.addTasks(dir, from, to, depth+1)
		}
	}
}

// SetOpen opens or closes a folder.
func (t *Tree) SetOpen(b Branch, open bool) {
	if b.Dir {
		t.opened[b.Path] = open
	}
}

// Tap shows a file, or the pictures of a folder. A second tap on a folder closes it.
func (t *Tree) Tap(b Branch) {
	r := t.results
	if b.Group || r.tasksIn(b.Path) > 0 || b.Path == "steps" || b.Dir && b.Path == r.Shown.Path {
		t.SetOpen(b, !b.Open)
	} else if b.Path != "" {
		t.SetOpen(b, true)
		r.Choose(b.Path)
	}
}

// Step returns what shows the next file in the tree, or with -1 the one before.
func (t *Tree) Step(by int) func() {
	return func() {
		at := slices.IndexFunc(t.Rows, func(b Branch) bool { return b.Path == t.shown })
		for at += by; at >= 0 && at < len(t.Rows); at += by {
			if b := t.Rows[at]; !b.Dir && b.Path != "" {
				t.results.Choose(b.Path)
				return
			}
		}
	}
}

// Menu offers what can be done with a file or folder.
func (t *Tree) Menu(b Branch) []view.Action {
	r := t.results
	full, folder := path.Join(r.Run.Output, b.Path), path.Join(r.Run.Output, b.Path)
	if !b.Dir {
		folder = path.Dir(full)
	}
	return []view.Action{
		{Label: "Copy its path", Do: view.If(!b.Group, func() { r.Copy(full, "the path") })},
		{Label: "Open its folder", Do: view.If(!b.Group, func() { r.Files.openFolder(folder) })},
	}
}
