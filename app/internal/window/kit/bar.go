package kit

import (
	"strconv"

	"drover/app/internal/window/inspect"
)

// Bar draws progress from 0 to 1. Unknown progress, nil, is a row of dashes,
// which cannot be taken for an amount.
func (f *Frame) Bar(r Rect, name string, progress *float64, c Color) {
	if !f.Visible(r) {
		return
	}
	item := inspect.Item{Role: inspect.Bar, Name: name}
	if progress == nil {
		dash := max(6, r.W/40)
		for rest := r; rest.W >= 2; rest.CutLeft(dash * 0.7) {
			f.Fill(rest.CutLeft(dash), 0, Mix(f.Colors.Track, c, 0.4))
		}
	} else {
		item.Value = strconv.Itoa(int(*progress * 100))
		f.Stack(r, Share{*progress, c})
	}
	f.item(r, item)
}

// A Share is a part of a whole, from 0 to 1.
type Share struct {
	Of    float64
	Color Color
}

// Stack draws shares side by side on one track.
func (f *Frame) Stack(r Rect, shares ...Share) {
	radius, rest := min(r.H/2, 4), r
	f.Fill(r, radius, f.Colors.Track)
	for _, s := range shares {
		if s.Of > 0 {
			f.Clipped(rest.CutLeft(max(2, r.W*float32(s.Of))), func() { f.Fill(r, radius, s.Color) })
		}
	}
}
