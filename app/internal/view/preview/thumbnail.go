package preview

import (
	"context"

	"drover/app/internal/view"
	"drover/engine/api"
)

// thumbnailSide is the most pixels along a thumbnail's edge.
const thumbnailSide = 256

// A Thumbnail is a small picture of an item. The zero Thumbnail is that of an item with no picture.
type Thumbnail struct {
	// File is the picture's file, and Stage the task that wrote it.
	File  Entry
	Stage api.Stage
	// Picture has no image if Err says why not.
	Picture Picture
	Err     error
}

// LoadThumbnail shows the first picture on an item's way. It takes that from last, if the file has not changed.
func LoadThumbnail(ctx context.Context, files api.Files, run api.RunID, way []api.Stage, last Thumbnail) Thumbnail {
	for _, stage := range way {
		if stage.State == api.Waiting {
			continue
		}
		// A task that never started has no folder.
		entries, _ := listDir(ctx, files, api.RunPath{Run: run, Path: view.TaskAt(stage).Dir()})
		if len(entries) == 0 || !IsPicture(entries[0].Name) {
			continue
		}
		t, was := Thumbnail{File: entries[0], Stage: stage, Picture: last.Picture}, last.File
		if t.File.Path != was.Path || t.File.Size != was.Size || !t.File.Modified.Equal(was.Modified) || last.Err != nil {
			t.Picture, t.Err = loadWithin(ctx, files, api.RunPath{Run: run, Path: t.File.Path}, Middle, thumbnailSide, Auto)
		}
		return t
	}
	return Thumbnail{}
}
