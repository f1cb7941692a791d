package model

import (
	"context"
	"errors"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
)

// GPUUse is the page of each card's last day, and of who is on the card now.
type GPUUse struct {
	*App
	Days   async.Result[[]view.GPUDay]
	Scroll view.Scroll

	days async.Value[int, []view.GPUDay]
}

// Update loads the days again when a host joins, and otherwise twice for each of their minutes.
func (p *GPUUse) Update() {
	p.Days = p.days.Get(p.loop, len(p.Hosts), p.every(30), p.load)
	p.Days.Current = p.Days.Current || p.Days.Value != nil
}

func (p *GPUUse) load(ctx context.Context, _ int) ([]view.GPUDay, error) {
	historian, can := p.Client.(api.GPUHistorian)
	if !can {
		return nil, errors.New("this drover keeps no record of its GPUs")
	}
	now := time.Now()
	cards, err := historian.GPUHistory(ctx, api.GPUHistoryQuery{Since: now.Add(-view.Day)})
	return view.Map(cards, func(h api.GPUHistory) view.GPUDay { return view.DayOf(h, now) }), err
}

// Tile returns a card as it is now, or nil if its worker has left.
func (p *GPUUse) Tile(d view.GPUDay) *view.Tile {
	host, _ := view.Find(p.Hosts, func(h view.Host) bool { return h.Name == d.Host })
	tile, found := view.Find(host.Tiles, func(t view.Tile) bool { return t.GPU != nil && t.GPU.UUID == d.UUID })
	if found {
		return &tile
	}
	return nil
}
