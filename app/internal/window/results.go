package window

import (
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/view/preview"
	"drover/app/internal/window/kit"
	"drover/engine/units"
)

func drawResults(f *Frame, r Rect, m *model.Results) {
	if !ready(f, r, m.Load()) {
		return
	}
	if item := m.Selection.Item(); item.Way != nil {
		row := r.SplitTop(24, kit.Gap)
		f.TextLeft(&row, item.Label, f.Body().Bold().Middle())
		drawWay(f, row, &m.Selection, item, m.Task)
	}
	drawTree(f, f.DivideLeft(&r, "Divider beside the files", float32(int(min(320, r.W*0.28))), gap), m)
	f.Card(r)
	if m.Shown.Path == "" {
		f.Empty(r, "Pick a file on the left", "MRC, TIFF, NPY, PNG and JPEG files show as pictures, "+
			"STAR and CSV files as tables, and text files as they are.")
		return
	}
	title := r.CutTop(36)
	f.Rule(title)
	title = title.Inset(gap, 4)
	table := !m.Shown.Dir && preview.IsTable(m.Shown.Name)
	if table {
		ways := []Button{view.Choice("Table", &m.AsText, false), view.Choice("Text", &m.AsText, true)}
		f.Segments(new(title.SplitRight(f.SegmentsWidth(ways), kit.Gap)), ways)
	}
	f.Text(title, m.Shown.Path, f.Body().Bold().Middle())
	switch inner := r.Inset(gap, kit.Gap); {
	case m.Shown.Dir:
		drawFolder(f, inner, m)
	case m.Shown.IsPicture():
		drawPicture(f, inner, m)
	case table && !m.AsText:
		drawFileTable(f, inner, m)
	default:
		drawTextFile(f, r.Inset(1, 1), m)
	}
}

func drawTextFile(f *Frame, r Rect, m *model.Results) {
	if anyway, binary := m.Binary(); binary {
		help := "drover has no view for this kind of file. It holds " + units.FormatSize(m.Shown.Size) + "."
		f.Empty(r, "This is not a text file", help, m.Runs.OpenFolder(m.Run), anyway)
		return
	}
	drawLog(f, r, m.OpenText())
}

func drawTree(f *Frame, r Rect, m *model.Results) {
	f.Card(r)
	top, t := r.CutTop(36), &m.Tree
	f.Rule(top)
	top = top.Inset(4, 4)
	folder := m.Runs.OpenFolder(m.Run)
	f.Button(top.CutRight(28), tool(folder.Label, theme.FolderOpenIcon(), folder.Do))
	f.Button(top.CutLeft(26), tool("Previous task", theme.NavigateBackIcon(), m.Step(-1)))
	f.Button(top.CutLeft(26), tool("Next task", theme.NavigateNextIcon(), m.Step(1)))
	f.Text(top.Inset(4, 0), "Task "+m.BriefName(m.Task), f.Body().Middle())
	r = r.Inset(1, 4)
	branch := func(i int, y float32) { drawBranch(f, Rect{X: r.X, Y: y, W: r.W, H: model.TreeRow}, m, t.Rows[i]) }
	f.Grid(r, &t.Scroll, kit.Grid{Name: "Files", Count: len(t.Rows), Across: 1, Pitch: model.TreeRow, Item: branch})
	f.OnKey(kit.Key{Name: fyne.KeyDown}, t.Step(1))
	f.OnKey(kit.Key{Name: fyne.KeyUp}, t.Step(-1))
}

func drawBranch(f *Frame, row Rect, m *model.Results, b model.Branch) {
	t, indent := &m.Tree, 4+min(12*float32(b.Depth), row.W/3)
	if b.Path == "" {
		f.Text(row.Inset(indent+16, 0), b.Name, f.Small())
		return
	}
	selected := b.Path == m.Shown.Path
	f.Row(kit.Spot{Rect: row, Tap: func() { t.Tap(b) }, Menu: func() []Button { return t.Menu(b) }}, selected)
	f.Name(row, b.Path, selected)
	f.AtCursor(kit.Keys{fyne.KeyRight: func() { t.SetOpen(b, true) }, fyne.KeyLeft: func() { t.SetOpen(b, false) }})
	row.CutLeft(indent)
	row.CutRight(kit.ScrollbarWidth)
	mark, icon := row.SplitLeft(16, 3), theme.DocumentIcon()
	switch {
	case b.Open:
		icon = theme.MenuDropDownIcon()
	case b.Dir:
		icon = theme.MenuExpandIcon()
	case b.IsPicture():
		icon = theme.MediaPhotoIcon()
	case preview.IsTable(b.Name):
		icon = theme.GridIcon()
	}
	f.Icon(mark, 15, icon, f.Colors.Muted)
	style := f.Body().Middle()
	if b.Dir {
		f.Spot(kit.Spot{Rect: mark.Inset(-3, 0), Tap: func() { t.SetOpen(b, !b.Open) }})
	} else if row.W > 150 {
		f.TextRight(&row, units.FormatSize(b.Size), f.Small().Sized(11))
	}
	if selected || b.Dir && !strings.Contains(b.Path, "/") {
		style = style.Bold()
	}
	f.Text(row, b.Name, style)
}

// drawFolder shows a folder's pictures as thumbnails.
func drawFolder(f *Frame, r Rect, m *model.Results) {
	files, known := m.Pictures()
	if known && len(files) == 0 {
		f.Empty(r, "No picture in this folder", "Its files and folders are listed on the left.")
	}
	across := max(1, int(r.W/cardWidth))
	width := float32(int(r.W / float32(across)))
	var inView []preview.Entry
	card := func(i int, y float32) {
		file := files[i]
		inView = append(inView, file)
		box := Rect{X: r.X + float32(i%across)*width, Y: y, W: width, H: width + 20}
		if f.Item(kit.Spot{Rect: box, Tap: func() { m.Choose(file.Path) }}) {
			f.Fill(box, kit.Radius, f.Colors.Wash(f.Colors.Accent))
		}
		box = box.Inset(5, 5)
		f.Text(box.CutBottom(20), file.Name, f.Small().Centered().Middle())
		f.Fill(box, 3, f.Colors.Page)
		if t := m.Folder.Thumbnails[file.Path]; t.Err != nil {
			f.Paragraph(new(box.Center(box.W-16, 70)), t.Err.Error(), f.Small().Centered(), 4)
		} else if t.Picture.Image != nil {
			drawSmall(f, box, t.Picture)
			f.Describe(box, "Thumbnail "+file.Name, file.Path)
		}
	}
	area := Rect{X: r.X, Y: r.Y, W: r.W + gap - 1, H: r.H}
	grid := kit.Grid{Name: "Pictures", Count: len(files), Across: across, Pitch: width + 20, Item: card}
	f.Grid(area, &m.Folder.Scroll, grid)
	m.MakeThumbnails(inView)
}

// drawSmall fits a thumbnail into a square.
func drawSmall(f *Frame, r Rect, p preview.Picture) {
	zoom := r.W / float32(max(p.Width, p.Height))
	f.Picture(r.Center(max(8, zoom*float32(p.Width)), max(8, zoom*float32(p.Height))), p.Image)
}
