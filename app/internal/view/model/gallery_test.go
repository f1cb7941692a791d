package model

import (
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/engine/api"
)

func TestTheGalleryHoldsOnlySmallPicturesNearTheView(t *testing.T) {
	withModels(t, func(b *harness) {
		const inView = 100
		var large strings.Builder
		b.want(png.Encode(&large, image.NewGray(image.Rect(0, 0, 1024, 512))), nil)
		b.master.files["tasks/250/a.png"] = large.String()
		var tasks []api.Task
		for i := range 1000 {
			tasks = append(tasks, api.Task{Index: i, State: api.Succeeded})
		}
		g := &b.open(api.Run{}, tasks...).Gallery
		b.settle(func() { g.Load() })
		scroll := func(first int) { b.settle(func() { g.Show(g.Table.Rows[first : first+inView]) }) }
		scroll(200)
		b.want(len(g.thumbnails), inView)
		thumbnail, _ := g.Thumbnail(g.Table.Rows[250])
		b.want(thumbnail.Picture.Image.Rect.Size(), image.Pt(256, 128))
		g.Open(g.Table.Rows[250])
		b.want(fmt.Sprint(b.Monitor.Tab, " ", g.Results.Chosen), "Results tasks/250/a.png")
		for first := 300; first < 1000; first += inView {
			scroll(first)
			b.want(len(g.thumbnails) <= inView+spareThumbnails, true)
		}
	})
}

func TestCellsLeaveOutTheFolderThatAllShare(t *testing.T) {
	for want, paths := range map[string][]string{
		"/in/": {"/in/a/1.tif", "/in/ab/1.tif"}, "/in/a/": {"/in/a/1.tif"}, "": {"/in/a", "b"}, "/": {"/in/a", "/in"},
	} {
		rows := view.Map(paths, func(p string) *leaderboard.Row { return &leaderboard.Row{Values: map[string]string{"k": p}} })
		if got := strings.TrimSuffix(rows[0].Values["k"], spreadOf(rows, "k").Whole(rows[0].Values["k"])); got != want {
			t.Errorf("%v share %q, want %q", paths, got, want)
		}
	}
}
