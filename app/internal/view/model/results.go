package model

import (
	"context"
	"path"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/preview"
	"drover/engine/api"
)

// Results is the tab that shows a run's files: pictures as pictures, and the rest as text.
type Results struct {
	*OpenRun
	// Entries are the files of the run and of Task.
	Entries []preview.Entry
	Task    api.Task
	// Chosen is the path that the user picked. Shown is that file, or else the most telling one.
	Chosen string
	Shown  preview.Entry
	Scroll view.Scroll

	Text Log

	// Slice and Contrast say how to show a picture.
	Slice     int
	Contrast  preview.Contrast
	HidePeaks bool

	listed async.Value[string, []preview.Entry]
	// dir is the folder of the task that Entries were listed for.
	dir      string
	pictured string
	picture  async.Value[pictureKey, preview.Picture]
	peaks    async.Value[preview.Entry, []preview.Peak]
}

type pictureKey struct {
	file     preview.Entry
	slice    int
	contrast preview.Contrast
}

// Load lists the files, and picks the one to show. The last list stays while the next one loads.
func (r *Results) Load() async.Result[[]preview.Entry] {
	id := r.Run.ID
	r.Task = r.Selection.Task()
	load := func(ctx context.Context, dir string) ([]preview.Entry, error) {
		return preview.List(ctx, r.Client, id, dir)
	}
	got := r.listed.Get(r.loop, r.Task.Dir(), r.whileLive(r.slowly()), load)
	if got.Current {
		r.dir = r.Task.Dir()
	}
	got.Current = got.Current || got.Value != nil
	r.Entries = got.Value
	r.Shown = r.choose()
	if got.Current && r.Shown.Path != "" && !preview.IsPicture(r.Shown.Name) {
		r.Text.update(api.RunPath{Run: id, Path: r.Shown.Path}, uint64(r.Shown.Size))
	}
	return got
}

// choose keeps to the same file name as the user steps from task to task.
func (r *Results) choose() preview.Entry {
	for _, match := range []func(preview.Entry) bool{
		func(e preview.Entry) bool { return e.Path == r.Chosen },
		func(e preview.Entry) bool { return e.Name == path.Base(r.Chosen) && path.Dir(e.Path) == r.dir },
		// In a run with steps, the user has come for the task's own picture.
		func(e preview.Entry) bool {
			return r.Task.Step != "" && path.Dir(e.Path) == r.dir && preview.IsPicture(e.Name)
		},
		func(e preview.Entry) bool { return preview.IsPicture(e.Name) },
	} {
		if e, found := view.Find(r.Entries, match); found {
			return e
		}
	}
	return preview.Entry{}
}

// Step returns what selects a neighbouring task, or nil if there is none.
func (r *Results) Step(by int) func() {
	to := api.Task{Step: r.Task.Step, Index: r.Task.Index + by}
	return view.If(to.Index >= 0 && to.Index < view.CountsOf(r.Run, to.Step).Total, func() { r.Selection.Pick(to) })
}

// Picture loads the shown file. The last picture stays while the next one loads, so that slices do not flicker.
func (r *Results) Picture() async.Result[preview.Picture] {
	if r.pictured != r.Shown.Name {
		r.pictured = r.Shown.Name
		r.Slice = preview.Middle
	}
	file := api.RunPath{Run: r.Run.ID, Path: r.Shown.Path}
	load := func(ctx context.Context, k pictureKey) (preview.Picture, error) {
		return preview.Load(ctx, r.Client, file, k.slice, k.contrast)
	}
	got := r.picture.Get(r.loop, pictureKey{r.Shown, r.Slice, r.Contrast}, 0, load)
	if !got.Current && r.Slice != preview.Middle {
		got.Value.Slice = r.Slice // the slider moves at once
	}
	return got
}

// Peaks loads the table of peaks that lies beside the shown picture, if there is one.
func (r *Results) Peaks() []preview.Peak {
	table, found := preview.PeaksFor(r.Entries, r.Shown.Path)
	if !found {
		return nil
	}
	file := api.RunPath{Run: r.Run.ID, Path: table.Path}
	return r.peaks.Get(r.loop, table, 0, func(ctx context.Context, _ preview.Entry) ([]preview.Peak, error) {
		return preview.LoadPeaks(ctx, r.Client, file)
	}).Value
}
