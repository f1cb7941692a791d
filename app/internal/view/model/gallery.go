package model

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/preview"
	"drover/engine/api"
)

const (
	// spareThumbnails is how many are kept beyond those in view. One takes at most 256 KiB.
	spareThumbnails = 128
	// batchTime is how long thumbnails are made before they are shown, and the view is looked at again.
	batchTime = 150 * time.Millisecond
)

// The Gallery is the tab that shows a picture of each of the leaderboard's rows, in an order of its own.
type Gallery struct {
	Leaderboard

	thumbnails map[int]thumbnail
	making     *async.Job
}

// A thumbnail was up to date when the rows had the stamp.
type thumbnail struct {
	preview.Thumbnail
	stamp uint64
}

func (g *Gallery) start(v *OpenRun) {
	g.OpenRun, g.Chart.board = v, &g.Leaderboard
	g.wanted.sorted = true
	g.thumbnails = map[int]thumbnail{}
}

// SortMenu offers the orders. Picking the present one reverses it.
func (g *Gallery) SortMenu() []view.Action {
	return view.Map(g.Columns, func(c leaderboard.Column) view.Action {
		return view.Action{Label: g.Table.Title(c), Selected: c == g.Order.By, Do: func() { g.Sort(c) }}
	})
}

// Thumbnail returns a row's picture, and whether it has been looked for.
func (g *Gallery) Thumbnail(row *leaderboard.Row) (preview.Thumbnail, bool) {
	t, known := g.thumbnails[row.Index]
	return t.Thumbnail, known
}

// Show says which rows are in view. Their thumbnails are made one at a time, the missing ones first.
func (g *Gallery) Show(rows []*leaderboard.Row) {
	if g.making.Running() {
		return
	}
	var missing, old []*leaderboard.Row
	inView := map[int]thumbnail{}
	for _, row := range rows {
		t, known := g.thumbnails[row.Index]
		if !known {
			missing = append(missing, row)
			continue
		}
		inView[row.Index] = t
		if t.stamp != g.stamp {
			old = append(old, row)
		}
	}
	if len(g.thumbnails) > len(rows)+spareThumbnails {
		g.thumbnails = maps.Clone(inView)
	}
	// The oldest go first, or a few files that keep changing could take every turn.
	slices.SortStableFunc(old, func(a, b *leaderboard.Row) int {
		return cmp.Compare(inView[a.Index].stamp, inView[b.Index].stamp)
	})
	if due := slices.Concat(missing, old); len(due) > 0 {
		g.making = async.Do(g.loop, g.maker(inView), due, func(made map[int]thumbnail, _ error) {
			maps.Copy(g.thumbnails, made)
		})
	}
}

func (g *Gallery) maker(last map[int]thumbnail) async.Work[[]*leaderboard.Row, map[int]thumbnail] {
	run, stamp := g.Run.ID, g.stamp
	return func(ctx context.Context, rows []*leaderboard.Row) (map[int]thumbnail, error) {
		made, began := map[int]thumbnail{}, time.Now()
		for i := 0; i < len(rows) && time.Since(began) < batchTime; i++ {
			row, way := rows[i], rows[i].Way
			if way == nil {
				way = []api.Stage{{Index: row.Index, State: row.State}}
			}
			made[row.Index] = thumbnail{preview.LoadThumbnail(ctx, g.Client, run, way, last[row.Index].Thumbnail), stamp}
		}
		return made, nil
	}
}

// Open shows a row's picture under Results, or the log of its task if it has no picture.
func (g *Gallery) Open(row *leaderboard.Row) {
	t, _ := g.Thumbnail(row)
	if t.File.Path == "" {
		g.Selection.Opener(row.Task(), LogTab)()
		return
	}
	g.Results.Chosen = t.File.Path
	g.Selection.Opener(view.TaskAt(t.Stage), ResultsTab)()
}
