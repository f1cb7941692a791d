package window

import (
	"strings"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// Short names for the types that every view uses.
type (
	// A Frame is one drawing of a view.
	Frame = kit.Frame
	// A Rect is an area in points.
	Rect = kit.Rect
	// A Button is also a tab or an item of a menu.
	Button = kit.Button
)

const (
	// gap separates groups, where kit.Gap separates the controls within a group.
	gap = 12
	// stateWidth holds the longest state with its icon.
	stateWidth = 92
)

// heading cuts a page's title and buttons off the top of r, and returns the space between them.
func heading(f *Frame, r *Rect, title string, buttons ...Button) Rect {
	row := r.SplitTop(34, kit.Gap)
	f.ButtonsRight(&row, buttons...)
	f.TextLeft(&row, title, f.Title())
	return row
}

// section cuts a small title off the top of col.
func section(f *Frame, col *Rect, title string) { f.Text(col.CutTop(24), title, f.Body().Bold()) }

// tool is a button that shows only its icon, and has no border.
func tool(label string, icon view.Icon, do func()) Button {
	return Button{Label: label, Icon: icon, Bare: true, Kind: view.Quiet, Do: do}
}

func moreButton(menu func() []Button) Button {
	return Button{Label: "More", Icon: theme.MoreHorizontalIcon(), Bare: true, Menu: menu}
}

// ready reports whether a result can be shown, and otherwise draws a placeholder in r.
func ready[V any](f *Frame, r Rect, result async.Result[V]) bool {
	switch {
	case !result.Current:
		f.Text(r, "Loading…", f.Muted().Centered())
	case result.Err != nil:
		f.Empty(r, "This cannot be shown", result.Err.Error())
	}
	return result.Current && result.Err == nil
}

// look gives each mark and each state a shape as well as a colour.
func look[M model.Mark | api.State](f *Frame, mark M) (view.Icon, kit.Color) {
	switch mark {
	case M(api.Running):
		return theme.MediaPlayIcon(), f.Colors.Busy
	case M(api.Merging):
		return theme.ViewRefreshIcon(), f.Colors.Busy
	case M(api.Paused):
		return theme.MediaPauseIcon(), f.Colors.Warn
	case M(api.Cancelled):
		return theme.CancelIcon(), f.Colors.Muted
	case M(api.Stopped):
		return theme.MediaStopIcon(), f.Colors.Stopped
	case M(api.Rejected):
		return theme.ContentCutIcon(), f.Colors.Rejected
	case M(model.Good):
		return theme.ConfirmIcon(), f.Colors.Good
	case M(model.Bad):
		return theme.ErrorIcon(), f.Colors.Bad
	case M(model.Doubt):
		return theme.WarningIcon(), f.Colors.Warn
	case M(model.Info):
		return theme.InfoIcon(), f.Colors.Muted
	}
	return theme.MoreHorizontalIcon(), f.Colors.Muted
}

func tintOf[M model.Mark | api.State](f *Frame, mark M) kit.Color {
	_, tint := look(f, mark)
	return tint
}

// marked writes a text after a mark's icon, both in the mark's colour.
func marked(f *Frame, r Rect, mark model.Mark, text string, style kit.Style) {
	icon, tint := look(f, mark)
	withIcon(f, r, icon, text, style.In(tint))
}

func withIcon(f *Frame, r Rect, icon view.Icon, text string, style kit.Style) {
	f.Icon(r.SplitLeft(15, 5), 15, icon, style.Color)
	f.Text(r, text, style)
}

func drawState(f *Frame, r Rect, state api.State, warned bool) {
	marked(f, r, model.Outcome(state, warned), string(state), f.Body())
}

func drawNotices(f *Frame, col *Rect, notices ...model.Notice) {
	for _, n := range notices {
		if icon, tint := look(f, n.Mark); n.Text != "" {
			f.Notice(col, icon, tint, n.Text, n.Actions...)
		}
	}
}

// drawOutput shows what a program printed.
func drawOutput(f *Frame, r Rect, scroll *view.Scroll, text string) {
	f.Fill(r, kit.Radius, f.Colors.Page)
	f.Page(r.Inset(14, 10), scroll, func(col *Rect) {
		if strings.TrimSpace(text) == "" {
			f.Text(col.CutTop(20), "It printed nothing.", f.Small())
		}
		f.Paragraph(col, text, f.Code(), 1000)
	})
}
