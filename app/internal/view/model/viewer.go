package model

import (
	"context"
	"image"
	"path"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/preview"
	"drover/engine/api"
)

// patchPause is how long the view must rest before its part of the file is read again.
const patchPause = 80 * time.Millisecond

// A Viewer shows a file as a picture. Its zoom and slice stay as the user goes to a like file.
type Viewer struct {
	preview.Viewport
	Slice     int
	HidePeaks bool

	name    string
	picture async.Value[pictureKey, preview.Picture]
	patch   async.Value[patchKey, patchOf]
	peaks   async.Value[preview.Entry, []preview.Peak]
	// laterPeaks is the table that a later step has made for the pictures of a task's folder.
	laterPeaks async.Value[string, preview.Entry]
}

type pictureKey struct {
	file     preview.Entry
	slice    int
	contrast preview.Contrast
}

// A patchKey names a part of a picture, which is known by its image.
type patchKey struct {
	whole  *image.RGBA
	region preview.Region
}

type patchOf struct {
	preview.Patch
	whole *image.RGBA
}

// Picture loads the shown file. The last picture stays while the next one loads, so that slices do not flicker.
func (r *Results) Picture() async.Result[preview.Picture] {
	v, file := &r.Viewer, r.file()
	if v.name != r.Shown.Name {
		v.name, v.Slice = r.Shown.Name, preview.Middle
	}
	load := func(ctx context.Context, k pictureKey) (preview.Picture, error) {
		return preview.Load(ctx, r.Client, file, k.slice, k.contrast)
	}
	got := v.picture.Get(r.loop, pictureKey{r.Shown, v.Slice, r.Contrast}, 0, load)
	if !got.Current && v.Slice != preview.Middle {
		got.Value.Slice = v.Slice // the slider moves at once
	}
	return got
}

// Patch loads the part of a picture that is in view, as finely as a screen of that density shows it.
// It has no image while there is none, or the picture is fine enough.
func (r *Results) Patch(p preview.Picture, density float32) preview.Patch {
	v, file := &r.Viewer, r.file()
	region, needed := v.Wanted(p, density)
	if !needed {
		return preview.Patch{}
	}
	v.patch.Settle = patchPause
	got := v.patch.Get(r.loop, patchKey{p.Image, region}, 0, func(ctx context.Context, _ patchKey) (patchOf, error) {
		patch, err := preview.LoadPatch(ctx, r.Client, file, p, region)
		return patchOf{patch, p.Image}, err
	})
	if got.Value.whole != p.Image {
		return preview.Patch{}
	}
	return got.Value.Patch
}

// Peaks loads the peaks of the shown picture, if it has any.
func (r *Results) Peaks() []preview.Peak {
	table := r.peakTable()
	if table.Path == "" {
		return nil
	}
	file := api.RunPath{Run: r.Run.ID, Path: table.Path}
	got := r.Viewer.peaks.Get(r.loop, table, 0, func(ctx context.Context, _ preview.Entry) ([]preview.Peak, error) {
		return preview.LoadPeaks(ctx, r.Client, file)
	})
	if !got.Current {
		return nil
	}
	return got.Value
}

// peakTable finds the table that lies beside the shown picture, or else in a later step of its item.
func (r *Results) peakTable() preview.Entry {
	dir := path.Dir(r.Shown.Path)
	if table, found := preview.PeaksIn(r.listing.folders[dir]); found {
		return table
	}
	run, task, way := r.Run.ID, r.Task, r.Selection.Item().Way
	if dir != task.Dir() || !view.Passes(way, task) {
		return preview.Entry{}
	}
	find := func(ctx context.Context, _ string) (preview.Entry, error) {
		return preview.PeaksAfter(ctx, r.Client, run, way, task), nil
	}
	if got := r.Viewer.laterPeaks.Get(r.loop, dir, r.whileLive(r.slowly()), find); got.Current {
		return got.Value
	}
	return preview.Entry{}
}
