package preview

import (
	"bytes"
	"context"
	"encoding/csv"
	"path"
	"slices"
	"strconv"
	"strings"

	"drover/app/internal/view"
	"drover/engine/api"
)

// A Peak is a column and a row of a picture, counted from 0.
type Peak struct {
	X, Y float64
	// About is its line of the table.
	About string
}

// maxPeaks bounds what is drawn on a picture.
const maxPeaks = 5000

// PeaksIn finds a table of peaks among a folder's entries.
func PeaksIn(entries []Entry) (Entry, bool) {
	return view.Find(entries, func(e Entry) bool {
		table := path.Ext(e.Name) == ".csv" || path.Ext(e.Name) == ".tsv"
		return table && strings.HasPrefix(e.Name, "peaks")
	})
}

// PeaksAfter finds the table of peaks that a later step has made of a task's picture. It returns the zero Entry if
// there is none, or if a step on the way there has a picture of its own, which the peaks may be of.
func PeaksAfter(ctx context.Context, files api.Files, run api.RunID, way []api.Stage, t api.Task) Entry {
	at := slices.IndexFunc(way, func(s api.Stage) bool { return s.Step == t.Step && s.Index == t.Index })
	for i := at + 1; at >= 0 && i < len(way); i++ {
		if way[i].State != api.Succeeded && way[i].State != api.Rejected {
			break
		}
		// A folder that cannot be listed has no peaks to show.
		entries, _ := List(ctx, files, api.RunPath{Run: run, Path: view.TaskAt(way[i]).Dir()})
		if slices.ContainsFunc(entries, Entry.IsPicture) {
			break
		}
		if table, found := PeaksIn(entries); found {
			return table
		}
	}
	return Entry{}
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
