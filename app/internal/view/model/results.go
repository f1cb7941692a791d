package model

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/preview"
	"drover/engine/api"
)

// Results is the tab that shows a run's folders as a tree, and one file as a picture, a table or text.
type Results struct {
	*OpenRun
	Task api.Task
	// Chosen is the path that the user picked. Shown is that file or folder, or else the most telling picture or table.
	Chosen string
	Shown  preview.Entry
	Tree   Tree

	Viewer Viewer
	Table  FileTable
	Text   Log
	// AsText shows a table's file as it is.
	AsText bool
	Folder Folder

	// Contrast says how to show a picture.
	Contrast preview.Contrast

	listing runListing
	listed  async.Value[string, runListing]
	isText  async.Value[api.RunPath, bool]
	// anyway is the file that the user wants to see as text, although it is none.
	anyway api.RunPath
}

// A runListing holds the folders that are needed while one task is selected.
type runListing struct {
	folders map[string][]preview.Entry
	// taskDir is that task's folder, and first the first picture in or under it.
	taskDir string
	first   preview.Entry
}

// Load lists the folders, and picks the file to show. The last list stays while the next one loads.
func (r *Results) Load() async.Result[runListing] {
	r.Task = r.Selection.Task()
	// Unless the user asks for a slice, its item's merged result tells more.
	item, isSlice := r.Selection.Item(), func(s api.Stage) bool { return s.Slice && s.Step == r.Task.Step }
	if !r.Selection.picked && item.State == api.Succeeded && slices.ContainsFunc(item.Way, isSlice) {
		r.Task = item
	}
	id, taskDir := r.Run.ID, r.Task.Dir()
	dirs := []string{".", "results", "merged", taskDir, path.Dir(r.chosenIn(taskDir)), path.Dir(r.Shown.Path)}
	dirs = append(dirs, r.Tree.listed...)
	if r.Shown.Dir {
		dirs = append(dirs, r.Shown.Path)
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return r.tasksIn(dir) > 0 })
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	load := func(ctx context.Context, _ string) (runListing, error) {
		return listAll(ctx, r.Client, id, taskDir, dirs)
	}
	got := r.listed.Get(r.loop, taskDir+"\x00"+strings.Join(dirs, "\x00"), r.whileLive(r.slowly()), load)
	r.listing = got.Value
	if shown, exact := r.choose(); exact || got.Current {
		r.Shown = shown
	}
	got.Current = got.Current || got.Value.folders != nil
	r.Tree.update(r)
	return got
}

func listAll(ctx context.Context, files api.Files, run api.RunID, taskDir string, dirs []string) (runListing, error) {
	l := runListing{folders: map[string][]preview.Entry{}, taskDir: taskDir}
	for _, dir := range dirs {
		entries, err := preview.List(ctx, files, api.RunPath{Run: run, Path: dir})
		if err != nil && dir == "." { // the others need not exist
			return runListing{}, err
		}
		l.folders[dir] = entries
	}
	l.first, _ = preview.FirstPicture(ctx, files, api.RunPath{Run: run, Path: taskDir})
	return l, nil
}

// tasksIn returns how many tasks have their folders in dir. Such a folder is never listed, since it can be huge.
func (r *Results) tasksIn(dir string) int {
	if step, found := strings.CutPrefix(dir, "steps/"); found && !strings.Contains(step, "/") {
		return view.CountsOf(r.Run, step).Total
	} else if dir == "tasks" {
		return r.Run.Counts.Total
	}
	return 0
}

// taskOf returns the task in whose folder a path lies, and the path from there.
func taskOf(file string) (t api.Task, rest string, found bool) {
	top, rest, _ := strings.Cut(file, "/")
	if top == "steps" {
		t.Step, rest, _ = strings.Cut(rest, "/")
	}
	index, rest, _ := strings.Cut(rest, "/")
	var err error
	t.Index, err = strconv.Atoi(index)
	return t, rest, err == nil && (top == "steps" || top == "tasks")
}

// chosenIn keeps to the same file name as the user steps from task to task.
func (r *Results) chosenIn(taskDir string) string {
	if _, rest, found := taskOf(r.Chosen); found {
		return path.Join(taskDir, rest)
	}
	return r.Chosen
}

// choose returns what to show, and whether that is just what the user asked for.
func (r *Results) choose() (shown preview.Entry, exact bool) {
	l, chosen := r.listing, r.chosenIn(r.Task.Dir())
	if chosen == r.Task.Dir() {
		return preview.Entry{Path: chosen, File: api.File{Name: path.Base(chosen), Dir: true}}, true
	}
	if e, found := view.Find(l.folders[path.Dir(chosen)], func(e preview.Entry) bool { return e.Path == chosen }); found {
		return e, true
	}
	// In a run with steps, or after a look into a task, the user has come for the task's own picture.
	if _, _, inTask := taskOf(chosen); l.first.Path != "" && (inTask || r.Task.Step != "") {
		return l.first, false
	}
	if e, found := view.Find(slices.Concat(l.folders["results"], l.folders["merged"]), preview.Entry.IsPicture); found {
		return e, false
	}
	if l.first.Path == "" {
		return largestTable(l.folders[l.taskDir]), false
	}
	return l.first, false
}

// largestTable returns the last of the largest tables among the entries, if there is one.
func largestTable(entries []preview.Entry) (largest preview.Entry) {
	for _, e := range entries {
		if !e.Dir && preview.IsTable(e.Name) && e.Size >= largest.Size {
			largest = e
		}
	}
	return largest
}

// Choose shows a file or a folder, and selects the task that it belongs to.
func (r *Results) Choose(file string) {
	r.Chosen = file
	if t, _, found := taskOf(file); found {
		if view.Same(&t, &r.Task) {
			t = r.Task
		}
		r.Selection.Pick(t)
	}
}

// Step returns what selects a neighbouring task, or nil if there is none.
func (r *Results) Step(by int) func() {
	to := api.Task{Step: r.Task.Step, Index: r.Task.Index + by}
	return view.If(to.Index >= 0 && to.Index < view.CountsOf(r.Run, to.Step).Total, func() { r.Selection.Pick(to) })
}

func (r *Results) file() api.RunPath { return api.RunPath{Run: r.Run.ID, Path: r.Shown.Path} }

// Binary reports whether the shown file is no text, and offers to show it as text all the same.
func (r *Results) Binary() (anyway view.Action, is bool) {
	file := r.file()
	got := r.isText.Get(r.loop, file, uint64(r.Shown.Size), func(ctx context.Context, p api.RunPath) (bool, error) {
		return preview.IsText(ctx, r.Client, p)
	})
	anyway = view.Action{Label: "Show it as text", Do: func() { r.anyway = file }}
	return anyway, got.Current && !got.Value && r.anyway != file
}

// OpenText loads the shown file as text.
func (r *Results) OpenText() *Log {
	r.Text.update(r.file(), uint64(r.Shown.Size))
	return &r.Text
}
