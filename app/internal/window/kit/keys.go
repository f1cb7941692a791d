package kit

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"drover/app/internal/window/inspect"
)

// A Key is a key of the keyboard, alone or with Ctrl.
type Key struct {
	Name fyne.KeyName
	Ctrl bool
}

// Ctrl returns the key with Ctrl held.
func Ctrl(name fyne.KeyName) Key { return Key{name, true} }

// Escape returns the key that closes a menu or a dialog.
func Escape() Key { return Key{Name: fyne.KeyEscape} }

// OnKey binds a key while the view is on top, unless do is nil. The last binding of a key wins.
func (f *Frame) OnKey(key Key, do func()) {
	if do != nil {
		f.keys[key] = do
	}
	if s := f.Stage; key.Ctrl {
		shortcut := &desktop.CustomShortcut{KeyName: key.Name, Modifier: fyne.KeyModifierControl}
		s.window.Canvas().AddShortcut(shortcut, func(fyne.Shortcut) { s.press(key) })
	}
}

func (s *Stage) press(key Key) bool {
	frame := &s.top().frame
	do := frame.keys[key]
	if do == nil && !key.Ctrl {
		do = frame.scrollKeys[key.Name]
	}
	if do == nil || s.menu.open() {
		return false
	}
	s.act(do)
	return true
}

// A stopKey identifies a control by its name, and by its place among the controls of that name.
type stopKey struct {
	name string
	nth  int
}

// A stop stands for a painted control in the Tab order. It has no size.
type stop struct {
	invisible
	stage   *Stage
	keys    Keys
	focused bool
	// at is the cursor of a list.
	at int
}

// Keys says what each key does while a control has the focus.
type Keys map[fyne.KeyName]func()

func pressKeys(do func()) Keys { return Keys{fyne.KeySpace: do} }

// Arrows returns keys that call move with 1 for right or up, and with -1 for left or down.
func Arrows(move func(by int)) Keys {
	more, less := func() { move(1) }, func() { move(-1) }
	return Keys{fyne.KeyRight: more, fyne.KeyUp: more, fyne.KeyLeft: less, fyne.KeyDown: less}
}

// Steer puts a control in the Tab order, and rings it when it has the focus. Enter does what Space does.
func (f *Frame) Steer(r Rect, name string, keys Keys) (focused bool) {
	s := f.stop(name)
	s.keys = keys
	if s.focused {
		f.Outline(r.Inset(-2, -2), Radius+2, 2, f.Colors.Accent)
		f.item(r.Inset(-2, -2), inspect.Item{Role: inspect.Picture, Name: "Focus", Value: name})
		f.reveal = r
	}
	return s.focused
}

func (f *Frame) stop(name string) *stop {
	key := stopKey{name, f.names[name]}
	f.names[name]++
	s := f.sheet.stops[key]
	if s == nil {
		s = &stop{stage: f.Stage}
		s.ExtendBaseWidget(s)
		f.sheet.stops[key] = s
	}
	f.children = append(f.children, s)
	return s
}

// dropLostFocus takes the focus from a control that is no longer shown.
func (s *sheet) dropLostFocus() {
	c := s.stage.window.Canvas()
	var holder fyne.CanvasObject
	switch focused := c.Focused().(type) {
	case *stop:
		holder = focused
	case *entry:
		holder = focused.clip
	}
	if holder != nil && !s.frame.shows(holder) {
		c.Unfocus()
	}
}

func (s *stop) FocusGained()   { s.stage.act(func() { s.focused, s.stage.focusMoved = true, true }) }
func (s *stop) FocusLost()     { s.stage.act(func() { s.focused = false }) }
func (s *stop) TypedRune(rune) {}

func (s *stop) TypedKey(e *fyne.KeyEvent) {
	name := e.Name
	if name == fyne.KeyReturn || name == fyne.KeyEnter {
		name = fyne.KeySpace
	}
	if do := s.keys[name]; do != nil {
		s.stage.act(do)
	} else {
		s.stage.press(Key{Name: e.Name})
	}
}
