package model

import (
	"context"
	"maps"
	"slices"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/preview"
)

// A Folder shows the pictures in a folder as thumbnails.
type Folder struct {
	Scroll     view.Scroll
	Thumbnails map[string]preview.Thumbnail

	making *async.Job
}

// Pictures returns those of the shown folder, and whether it has been listed.
func (r *Results) Pictures() ([]preview.Entry, bool) {
	entries, known := r.listing.folders[r.Shown.Path]
	return view.Filter(entries, preview.Entry.IsPicture), known
}

// MakeThumbnails makes the missing ones of the files in view, one at a time.
func (r *Results) MakeThumbnails(inView []preview.Entry) {
	f, run := &r.Folder, r.Run.ID
	file, due := view.Find(inView, func(e preview.Entry) bool { return f.Thumbnails[e.Path].File.Path == "" })
	if !due {
		file, due = view.Find(inView, func(e preview.Entry) bool { return !f.Thumbnails[e.Path].Shows(e) })
	}
	if !due || f.making.Running() {
		return
	}
	if f.Thumbnails == nil {
		f.Thumbnails = map[string]preview.Thumbnail{}
	}
	if len(f.Thumbnails) > len(inView)+spareThumbnails {
		maps.DeleteFunc(f.Thumbnails, func(_ string, t preview.Thumbnail) bool {
			return !slices.ContainsFunc(inView, t.Shows)
		})
	}
	load := func(ctx context.Context, file preview.Entry) (preview.Thumbnail, error) {
		return preview.ThumbnailOf(ctx, r.Client, run, file, preview.Thumbnail{}), nil
	}
	f.making = async.Do(r.loop, load, file, func(t preview.Thumbnail, _ error) { f.Thumbnails[file.Path] = t })
}
