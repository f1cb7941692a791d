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
		if stage.State == api.Waiting || stage.Slice {
			continue
		}
		if file, found := FirstPicture(ctx, files, api.RunPath{Run: run, Path: view.TaskAt(stage).Dir()}); found {
			t := ThumbnailOf(ctx, files, run, file, last)
			t.Stage = stage
			return t
		}
	}
	return Thumbnail{}
}

// Shows reports whether the thumbnail was made from the file as it is now.
func (t Thumbnail) Shows(file Entry) bool {
	return file.Path == t.File.Path && file.Size == t.File.Size && file.Modified.Equal(t.File.Modified)
}

// ThumbnailOf shows a file. It returns last, if the file has not changed.
func ThumbnailOf(ctx context.Context, files api.Files, run api.RunID, file Entry, last Thumbnail) Thumbnail {
	if last.Shows(file) && last.Err == nil {
		return last
	}
	picture, err := loadWithin(ctx, files, api.RunPath{Run: run, Path: file.Path}, Middle, thumbnailSide, Auto)
	return Thumbnail{File: file, Picture: picture, Err: err}
}
