package window

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/units"
)

func drawEditor(f *Frame, r Rect, e *model.Editor) {
	title := "Edit " + e.Name
	if e.Fresh {
		title = "New panel"
	}
	f.OnKey(kit.Ctrl(fyne.KeyS), e.Save)
	heading(f, &r, title,
		Button{Label: "Discard", Do: e.Discard},
		Button{Label: "Save", Icon: theme.DocumentSaveIcon(), Kind: view.Primary, Tip: "Ctrl+S", Do: e.Save})
	left := f.DivideLeft(&r, "Divider beside the form", float32(int(r.W*0.54)), gap)
	row := left.SplitTop(34, kit.Gap)
	f.Tabs(&row, []Button{view.Choice("Fields", &e.TOML, false), view.Choice("TOML", &e.TOML, true)})
	mistake := e.Mistake
	if e.TOML {
		if e.Fresh {
			box := row.SplitRight(min(200, row.W/2), kit.Gap)
			f.Input(box.CutTop(kit.Control), kit.Input{Name: "File name", Text: &e.Name})
			f.TextRight(&row, "File name", f.Muted())
		}
		drawSource(f, left, "Panel text", &e.Text)
	} else {
		drawPanelFields(f, left, e)
	}
	if e.Line > 0 && e.TOML {
		mistake.Actions = []Button{goToLine(f, &e.Text, e.Line)}
	}
	drawNotices(f, &r, mistake)
	f.Card(r)
	if e.Shown == nil {
		return
	}
	f.Page(r.Inset(18, 14), &e.Scroll, func(col *Rect) {
		row := col.CutTop(28)
		f.TextRight(&row, "preview", f.Small())
		f.Text(row, e.Shown.Title, f.Body().Bold().Sized(15))
		drawHelp(f, col, e.Shown)
		drawFields(f, col, e.Fields...)
	})
}

// drawSource lets the user edit a file's text.
func drawSource(f *Frame, r Rect, name string, text *string) {
	// Fyne's text field stalls on anything longer.
	const longest = 64 << 10
	if len(*text) <= longest {
		f.Input(r, kit.Input{Name: name, Text: text, Code: true})
		return
	}
	size := units.FormatSize(int64(len(*text)))
	f.Card(r)
	f.Empty(r, "Too long to edit here", "The text has "+size+". It can be used as it is, or changed in a text editor.")
}

func goToLine(f *Frame, text *string, line int) Button {
	return Button{Label: "Go to line " + view.Number(line), Do: func() { f.Stage.GoTo(text, line) }}
}
