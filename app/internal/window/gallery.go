package window

import (
	"cmp"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

const (
	// cardWidth is the least width of a card in the gallery.
	cardWidth = 156
	// cardMetrics is the most numbers on a card. Its tip has them all.
	cardMetrics = 3
)

func drawGallery(f *Frame, r Rect, g *model.Gallery) {
	if !ready(f, r, g.Load()) {
		return
	}
	rows, tools := g.Table.Rows, r.SplitTop(kit.Control, 10)
	f.TextLeft(&tools, "Sort by", f.Muted())
	f.Select(tools.SplitLeft(160, 4), "Sort by", g.Table.Title(g.Order.By), g.SortMenu)
	reverse := tool("Reverse the order", theme.MoveUpIcon(), func() { g.Sort(g.Order.By) })
	if g.Order.Descending {
		reverse.Icon = theme.MoveDownIcon()
	}
	f.ButtonsLeft(&tools, reverse)
	f.Text(tools, view.Count(len(rows), g.Table.Noun()), f.Small().Right())
	if len(rows) == 0 {
		f.Card(r)
		f.Empty(r, "No task yet", "A picture that a task writes into its {{out}} folder shows here.")
		return
	}
	across := max(1, int((r.W+kit.Gap)/(cardWidth+kit.Gap)))
	width := float32(int((r.W+kit.Gap)/float32(across))) - kit.Gap
	height := width + 46 + 17*float32(min(len(g.Table.Metrics), cardMetrics))
	area := Rect{X: r.X, Y: r.Y, W: r.W + kit.ScrollbarWidth + 2, H: r.H}
	var inView []*leaderboard.Row
	card := func(i int, y float32) {
		inView = append(inView, rows[i])
		drawCard(f, Rect{X: r.X + float32(i%across)*(width+kit.Gap), Y: y, W: width, H: height}, g, rows[i])
	}
	f.Grid(area, &g.Scroll, kit.Grid{Name: "Cards", Count: len(rows), Across: across, Pitch: height + kit.Gap, Item: card})
	g.Show(inView)
}

func drawCard(f *Frame, r Rect, g *model.Gallery, row *leaderboard.Row) {
	numbers := view.Map(g.Table.Metrics, func(name string) leaderboard.Column {
		return leaderboard.Column{Kind: leaderboard.Metric, Name: name}
	})
	number := func(c leaderboard.Column) string { return cmp.Or(row.Text(c), view.Unknown) }
	tip := func() string {
		all := view.Map(numbers, func(c leaderboard.Column) string { return c.Name + " " + number(c) })
		state := view.InStep(row.Step, cmp.Or(row.Reason, string(row.State)))
		return view.Join(g.Table.Name(row), state) + "\n" + view.Join(all...)
	}
	menu := func() []Button { return g.Menu(row) }
	hovered := f.Item(kit.Spot{Rect: r, Tap: func() { g.Open(row) }, Leaves: true, Menu: menu, Tip: tip})
	f.Card(r)
	if hovered {
		f.Outline(r, kit.Radius+2, 2, f.Colors.Accent)
	} else if row.State == api.Rejected || row.State == api.Failed {
		f.Outline(r, kit.Radius+2, 2, tintOf(f, row.State))
	}
	r = r.Inset(6, 6)
	drawThumbnail(f, r.SplitTop(r.W, 4), g, row)
	r = r.Inset(2, 0)
	caption, style := view.TaskName(api.Task{Index: row.Index, Label: row.Label}), f.Small().In(f.Colors.Text).Middle()
	if f.Width(caption, style.Font) > r.W {
		_, brief := g.TaskName(row.Task())
		caption = view.TaskName(api.Task{Index: row.Index, Label: brief})
	}
	f.Text(r.CutTop(19), caption, style)
	line := r.CutTop(22)
	if row.Way != nil {
		drawStages(f, line.CutRight(min(stagesWidth(len(row.Way)), line.W-84)), &g.Selection, row)
	}
	marked(f, line, model.Outcome(row.State, row.Warned), string(row.State), f.Small())
	for _, c := range numbers[:min(len(numbers), cardMetrics)] {
		line := r.CutTop(17)
		f.TextRight(&line, number(c), metricStyle(f, row.Metrics[c.Name], f.Small().In(f.Colors.Text)))
		f.Text(line, c.Name, f.Small())
	}
}

func drawThumbnail(f *Frame, r Rect, g *model.Gallery, row *leaderboard.Row) {
	t, known := g.Thumbnail(row)
	f.Fill(r, 3, f.Colors.Page)
	if p := t.Picture; p.Image != nil {
		drawSmall(f, r, p)
		f.Describe(r, "Thumbnail "+view.Number(row.Index), t.File.Path)
		return
	}
	text := "No picture"
	switch {
	case !known:
		text = "Loading…"
	case !row.State.Ended():
		text = "No picture yet"
	case t.Err != nil:
		text = t.Err.Error()
	case row.State == api.Failed:
		text += ": " + row.Reason
	}
	f.Paragraph(new(r.Center(r.W-16, 52)), text, f.Small().Centered(), 3)
}
