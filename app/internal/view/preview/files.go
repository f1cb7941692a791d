package preview

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"drover/app/internal/view"
	"drover/engine/api"
)

// An Entry is a file of a run.
type Entry struct {
	// Path starts at the run's output folder.
	Path string
	api.File
}

// ListLimit is the most entries of a folder that a master lists.
const ListLimit = 10_000

// List returns a folder's entries: folders, then pictures, then the rest.
func List(ctx context.Context, files api.Files, dir api.RunPath) ([]Entry, error) {
	found, err := files.ListFiles(ctx, dir)
	slices.SortFunc(found, func(a, b api.File) int { return cmp.Or(rank(a)-rank(b), view.Natural(a.Name, b.Name)) })
	return view.Map(found, func(f api.File) Entry { return Entry{path.Join(dir.Path, f.Name), f} }), err
}

func rank(f api.File) int {
	switch {
	case f.Dir:
		return -2 - slices.Index([]string{"collected", "merged", "results"}, f.Name)
	case f.Name == "scaled_mip.mrc": // what template matching is judged by
		return 0
	case !IsPicture(f.Name):
		return 3
	case strings.HasPrefix(path.Ext(f.Name), ".tif"), path.Ext(f.Name) == ".gain": // often a link to an input
		return 2
	}
	return 1
}

// IsPicture reports whether the entry is a file that [Load] reads.
func (e Entry) IsPicture() bool { return !e.Dir && IsPicture(e.Name) }

// IsText reports whether a file starts like text.
func IsText(ctx context.Context, files api.Files, file api.RunPath) (bool, error) {
	const sniffed = 512
	chunk, err := files.ReadFile(ctx, api.ReadQuery{RunPath: file, Limit: sniffed})
	return !bytes.Contains(chunk.Data, []byte{0}), err
}

// FirstPicture looks in a folder, and then in a few of its subfolders, the nearest first.
func FirstPicture(ctx context.Context, files api.Files, dir api.RunPath) (Entry, bool) {
	const most = 8
	dirs := []string{dir.Path}
	for i := 0; i < len(dirs) && i < most; i++ {
		// A task that never started has no folder.
		entries, _ := List(ctx, files, api.RunPath{Run: dir.Run, Path: dirs[i]})
		for _, e := range entries {
			if e.IsPicture() {
				return e, true
			} else if e.Dir {
				dirs = append(dirs, e.Path)
			}
		}
	}
	return Entry{}, false
}
