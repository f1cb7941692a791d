package master

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"

	"drover/engine/api"
	"drover/engine/internal/contain"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/page"
	"drover/engine/internal/master/view"
	"drover/engine/internal/poll"
)

// pages shows runs as web pages: to clients, and in their output folders.
type pages struct{ *Master }

func (p pages) render(ctx context.Context, v *view.Run) ([]byte, error) {
	var html bytes.Buffer
	err := page.Write(&html, v, time.Now(), func(q api.CurveQuery) []api.Curve {
		curves, _ := p.curves.read(ctx, q) // the page can do without
		return curves
	})
	return html.Bytes(), err
}

func (p pages) read(ctx context.Context, id api.RunID) ([]byte, error) {
	v, err := monitor(p).view(id)
	if err != nil {
		return nil, err
	}
	return p.render(ctx, v)
}

// write is not worth a sync, since the page can be made again.
func (p pages) write(v *view.Run) {
	path := filepath.Join(v.Output, outdir.PageFile)
	temporary := filepath.Join(v.Output, "."+outdir.PageFile)
	html, err := p.render(p.loop.ctx, v)
	if err == nil && outdir.Marked(v.Output, v.Order.Marker) && os.WriteFile(temporary, html, 0o666) == nil {
		v.Order.Limits.Restrict(temporary)
		_ = os.Rename(temporary, path)
	}
}

// pageInterval is the least time between two pages of a live run.
const pageInterval = 5 * time.Second

// keepFresh writes the pages of the live runs that have changed. It takes about a hundredth of the time at most.
func (p pages) keepFresh() {
	shown := map[api.RunID]string{}
	for pause := pageInterval; poll.Sleep(p.loop.ctx, pause); {
		began := time.Now()
		news, _ := read(p.loop, p.loop.s.Read.News)
		for id := range news {
			if news[id] != shown[id] {
				p.refresh(id)
			}
		}
		shown, pause = news, min(max(pageInterval, 100*time.Since(began)), 5*time.Minute)
	}
}

func (p pages) refresh(id api.RunID) {
	defer contain.Recover(func(cause contain.Panic) { _ = p.loop.traces.requestPanicked(cause) })
	defer p.work.lockFolder(id)()
	// The page of a run that has ended comes with its report.
	if v, err := monitor(p).view(id); err == nil && v.Outcome == "" {
		p.write(v)
	}
}
