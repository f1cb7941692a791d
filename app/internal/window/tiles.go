package window

import (
	"slices"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
)

// A tier is one size of tile. The largest at which all tiles fit is used.
type tier struct {
	width, height, gap float32
	// stretch is how much wider than width a tile may become, to fill the row.
	stretch float32
	draw    func(f *Frame, r Rect, m *model.Monitor, t *view.Tile)
	// titled puts a host's name above its tiles instead of beside them.
	titled bool
}

// tiers leaves room on the largest tile for so many of other people's processes.
func tiers(gpus bool, others int) []tier {
	full := tier{236, fullTileHeight, 8, 2.3, drawFullTile, true}
	if !gpus {
		full.height = 92
	}
	tall := full
	tall.height += float32(others) * processHeight
	lower := full
	lower.height += float32(min(others, 1)) * processHeight
	return []tier{
		tall,
		lower,
		full,
		{108, 42, 4, 2, drawSmallTile, false},
		{48, 28, 3, 2, drawCell, false},
		{16, 16, 2, 2, drawCell, false},
	}
}

const (
	hostTitle = 24
	hostGap   = 14
	// A tile lists at most mostOthers processes. Its tip and the page of GPU use have them all.
	fullTileHeight, processHeight, mostOthers = 134, 36, 3
)

// A tiling places hosts side by side in rows, and tiles in each host's block.
type tiling struct {
	tier
	label, block             float32
	hostsAcross, tilesAcross int
}

func (t tier) fit(width, label float32, hosts, mostTiles int) tiling {
	l := tiling{tier: t}
	if !t.titled {
		l.label = label
	}
	l.tilesAcross = max(1, min(mostTiles, int((width-l.label+t.gap)/(t.width+t.gap))))
	narrowest := l.label + float32(l.tilesAcross)*(t.width+t.gap) - t.gap
	l.hostsAcross = max(1, min(hosts, int((width+hostGap)/(narrowest+hostGap))))
	l.block = (width+hostGap)/float32(l.hostsAcross) - hostGap
	l.width = min((l.block-l.label+t.gap)/float32(l.tilesAcross)-t.gap, t.width*t.stretch)
	return l
}

// rowHeight is the height of hosts that stand side by side, with the gap below them.
func (l tiling) rowHeight(hosts []view.Host) (height float32) {
	for _, h := range hosts {
		height = max(height, float32((len(h.Tiles)+l.tilesAcross-1)/l.tilesAcross)*(l.height+l.gap))
	}
	if l.titled {
		height += hostTitle
	}
	return height
}

func layOutTiles(f *Frame, hosts []view.Host, width, most float32) (l tiling, height float32) {
	var label float32
	mostTiles, others, gpus := 0, 0, false
	for _, h := range hosts {
		label = max(label, min(130, f.Width(h.Name, f.Small().Font)+kit.Gap+1))
		mostTiles = max(mostTiles, len(h.Tiles))
		for i := range h.Tiles {
			if g := h.Tiles[i].GPU; g != nil {
				gpus, others = true, max(others, min(len(g.Others), mostOthers))
			}
		}
	}
	for _, t := range tiers(gpus, others) {
		l = t.fit(width, label, len(hosts), mostTiles)
		height = -t.gap
		for row := range slices.Chunk(hosts, l.hostsAcross) {
			height += l.rowHeight(row)
		}
		if height <= most {
			break
		}
	}
	return l, height
}

// drawTiles shows every GPU at the top of r, in at most the given height, and returns the height used.
func drawTiles(f *Frame, r Rect, most float32, m *model.Monitor) float32 {
	if len(m.Hosts) == 0 {
		f.Text(r.CutTop(hostTitle), "No worker has joined yet.", f.Small())
		return hostTitle
	}
	l, height := layOutTiles(f, m.Hosts, r.W, most)
	area := Rect{X: r.X, Y: r.Y, W: r.W + kit.ScrollbarWidth + 2, H: min(height, most)}
	f.Scrolled(area, &m.Tiles, float64(height), func(offset float64) {
		col := Rect{X: r.X, Y: r.Y - float32(offset), W: r.W, H: height + l.gap}
		for hosts := range slices.Chunk(m.Hosts, l.hostsAcross) {
			if row := col.CutTop(l.rowHeight(hosts)); f.Visible(row) {
				for _, h := range hosts {
					drawHost(f, row.SplitLeft(l.block, hostGap), m, h, l)
				}
			}
		}
	})
	return area.H
}

func drawHost(f *Frame, r Rect, m *model.Monitor, h view.Host, l tiling) {
	if l.titled {
		drawHostTitle(f, r.CutTop(hostTitle).Inset(2, 0), h)
	} else {
		name := r.SplitLeft(l.label-kit.Gap, kit.Gap)
		f.Text(name.CutTop(l.height), h.Name, f.Small())
	}
	for i := range h.Tiles {
		t := &h.Tiles[i]
		column, row := float32(i%l.tilesAcross), float32(i/l.tilesAcross)
		tile := Rect{X: r.X + column*(l.width+l.gap), Y: r.Y + row*(l.height+l.gap), W: l.width, H: l.height}
		if !f.Visible(tile) {
			continue
		}
		pick := view.If(len(t.Attempts) > 0, func() { m.Pick(t.Attempts[0]) })
		f.Spot(kit.Spot{Rect: tile, Tap: pick, Tip: t.Describe, Menu: func() []Button { return m.TileMenu(t) }})
		l.draw(f, tile, m, t)
	}
}

func drawHostTitle(f *Frame, r Rect, h view.Host) {
	r.CutBottom(4)
	first := h.Tiles[0]
	f.TextLeft(&r, h.Name, f.Small().Bold().In(f.Colors.Text))
	if first.GPU != nil && r.W > 320 {
		key := func(name string, color kit.Color) {
			f.TextRight(&r, name, f.Small().Sized(11))
			r.W += 4
			f.Fill(r.SplitRight(8, 10).Band(8), 2, color)
		}
		key("others'", f.Colors.Others)
		key("ours", f.Colors.Accent)
		f.TextRight(&r, "memory", f.Small().Sized(11))
	}
	f.Text(r, first.Worker.Note, f.Small())
}
