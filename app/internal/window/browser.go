package window

import (
	"path/filepath"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/panel"
	"drover/engine/units"
)

func openBrowser(stage *kit.Stage, b *model.Browser) {
	stage.Dialog(b.Title, 820, func(f *Frame, col *Rect, dismiss func()) {
		b.Update()
		submit := kit.Closing(dismiss, b.Choose.Do)
		browserKeys(f, b, submit)
		row := col.SplitTop(kit.Control, kit.Gap)
		f.ButtonsLeft(&row,
			Button{Label: "Up", Icon: theme.MoveUpIcon(), Bare: true, Do: b.Up},
			Button{Label: "Home", Icon: theme.HomeIcon(), Bare: true, Do: func() { b.Enter("~") }})
		f.Input(row, kit.Input{Name: "Folder", Text: &b.Place})
		f.Table(col.CutTop(min(370, col.H-130)), &b.Scroll, kit.Table{
			Columns: []kit.Column{
				{Title: b.Dir, Flex: 1}, {Title: "Size", Width: 80, Right: true}, {Title: "Changed", Width: 120},
			},
			Rows: len(b.Entries), RowHeight: model.EntryHeight, None: b.None,
			Row: func(i int, row Rect, cells []Rect) { drawEntry(f, row, cells, b, i, submit) },
		})
		name := kit.Input{Name: "File", Text: &b.Name, Submit: submit}
		if b.Kind == panel.Glob {
			name.Name, name.Hint = "Pattern", "tick files, take all of a type, or type a pattern"
			col.CutTop(kit.Gap)
			row = col.CutTop(kit.Control)
			f.ButtonsLeft(&row, b.Types()...)
			f.TextRight(&row, view.Count(len(b.Picked), "file")+" picked", f.Muted())
		}
		if b.Kind != panel.Folder {
			col.CutTop(kit.Gap)
			row = col.CutTop(kit.Control)
			f.TextLeft(&row, name.Name, f.Body())
			f.Input(row, name)
		}
		f.DialogButtons(col, dismiss, b.Choose)
	})
}

func browserKeys(f *Frame, b *model.Browser, submit func()) {
	const page = 12
	for key, by := range map[fyne.KeyName]int{
		fyne.KeyUp: -1, fyne.KeyDown: 1, fyne.KeyPageUp: -page, fyne.KeyPageDown: page,
		fyne.KeyHome: -len(b.Entries), fyne.KeyEnd: len(b.Entries),
	} {
		f.OnKey(kit.Key{Name: key}, func() { b.Step(by) })
	}
	f.OnKey(kit.Key{Name: fyne.KeyLeft}, b.Up)
	f.OnKey(kit.Key{Name: fyne.KeyBackspace}, b.Up)
	f.OnKey(kit.Key{Name: fyne.KeyReturn}, submit)
	if b.Cursor < 0 {
		return
	}
	click := b.Row(b.Cursor, submit).Do
	f.OnKey(kit.Key{Name: fyne.KeySpace}, click)
	if b.Entries[b.Cursor].IsDir {
		f.OnKey(kit.Key{Name: fyne.KeyReturn}, click)
		f.OnKey(kit.Key{Name: fyne.KeyRight}, click)
	}
}

func drawEntry(f *Frame, row Rect, cells []Rect, b *model.Browser, i int, submit func()) {
	e, click, cell := b.Entries[i], b.Row(i, submit), cells[0]
	f.Row(kit.Spot{Rect: row, Tap: click.Do}, click.Selected)
	if i == b.Cursor {
		f.Outline(row.Inset(1, 0), kit.Radius, 1, f.Colors.Accent)
	}
	switch mark := cell.SplitLeft(16, kit.Gap); {
	case e.IsDir:
		f.Icon(mark, 16, theme.FolderIcon(), f.Colors.Muted)
	case b.Kind == panel.Glob:
		drawTick(f, mark, click.Selected)
	default:
		f.Icon(mark, 16, theme.FileIcon(), f.Colors.Muted)
	}
	style := f.Body()
	if b.Kind == panel.Folder && !e.IsDir {
		style = f.Muted()
	}
	f.Text(cell, e.Name, style)
	if info := b.Details[filepath.Join(b.Dir, e.Name)]; info != nil {
		if !e.IsDir {
			f.Text(cells[1], units.FormatSize(info.Size()), f.Small().Right())
		}
		f.Text(cells[2], info.ModTime().Format("2006-01-02 15:04"), f.Small())
	}
}
