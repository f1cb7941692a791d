package preview

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"path"
	"slices"
	"strconv"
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

// A Peak is a column and a row of a picture, counted from 0.
type Peak struct {
	X, Y float64
	// About is its line of the table.
	About string
}

// maxPeaks bounds what is drawn on a picture.
const maxPeaks = 5000

// PeaksFor finds the table of peaks that lies beside a picture.
func PeaksFor(entries []Entry, picture string) (Entry, bool) {
	return view.Find(entries, func(e Entry) bool {
		table := path.Ext(e.Name) == ".csv" || path.Ext(e.Name) == ".tsv"
		return table && strings.HasPrefix(e.Name, "peaks") && path.Dir(e.Path) == path.Dir(picture)
	})
}

// LoadPeaks reads the start of a table whose header names the columns x and y.
func LoadPeaks(ctx context.Context, files api.Files, p api.RunPath) ([]Peak, error) {
	chunk, err := files.ReadFile(ctx, api.ReadQuery{RunPath: p})
	return parsePeaks(chunk.Data), err
}

func parsePeaks(data []byte) (peaks []Peak) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	r := csv.NewReader(bytes.NewReader(data))
	r.Comment, r.LazyQuotes = '#', true
	if i := bytes.IndexAny(data, ",;\t"); i >= 0 {
		r.Comma = rune(data[i])
	}
	header, _ := r.Read()
	column := func(name string) int {
		return slices.IndexFunc(header, func(h string) bool { return strings.EqualFold(strings.TrimSpace(h), name) })
	}
	for x, y := column("x"), column("y"); x >= 0 && y >= 0 && len(peaks) < maxPeaks; {
		row, err := r.Read()
		if err != nil {
			break
		}
		px, errX := strconv.ParseFloat(strings.TrimSpace(row[x]), 64)
		py, errY := strconv.ParseFloat(strings.TrimSpace(row[y]), 64)
		if errX == nil && errY == nil && px >= 0 && py >= 0 {
			for i := range row {
				row[i] = header[i] + " " + row[i]
			}
			peaks = append(peaks, Peak{px, py, view.Join(row...)})
		}
	}
	return peaks
}
