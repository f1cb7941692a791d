package desk

import (
	"fmt"
	"image"
	"slices"

	"drover/app/internal/window/inspect"
)

// Middle is where to click an item.
func Middle(item inspect.Item) image.Point { return item.Bounds.Min.Add(item.Bounds.Max).Div(2) }

// follow finds an item of an earlier screen again: the nearest with its role and name, or else the item itself.
func (s Screen) follow(item inspect.Item) inspect.Item {
	differs := func(other inspect.Item) bool { return other.Role != item.Role || other.Name != item.Name }
	alike := slices.DeleteFunc(slices.Clone(s.Items), differs)
	if len(alike) == 0 {
		return item
	}
	distance := func(other inspect.Item) int {
		d := Middle(other).Sub(Middle(item))
		return d.X*d.X + d.Y*d.Y
	}
	return slices.MinFunc(alike, func(a, b inspect.Item) int { return distance(a) - distance(b) })
}

// aim moves the pointer until the window has it on an item, which an update may have moved since it was read.
func (w *Window) aim(item inspect.Item) Screen {
	w.Helper()
	var aimed image.Point
	return w.Expect("the pointer is on "+item.Name, func(s Screen) bool {
		item = s.follow(item)
		if at := Middle(item); at != aimed {
			aimed = at
			// A dialog that opens under a resting pointer sees the pointer only when it moves.
			w.Point(at.Add(image.Pt(1, 0)), "mousemove_relative", "--", "-1", "0")
			return false
		}
		return s.Menu || s.Pointer.In(item.Bounds)
	})
}

// press puts the button down on an item, and returns the screen at that moment. If an update moves the item before
// the button is down, it lets go outside that place, which clicks nothing, and aims again.
// In a menu it clicks at once: Fyne forgets a press there when the double-click time of an earlier field runs out.
func (w *Window) press(item inspect.Item) Screen {
	w.Helper()
	for {
		screen := w.aim(item)
		if screen.Menu {
			w.Tool("xdotool", "click", "--delay", "0", "1")
			return screen
		}
		w.Tool("xdotool", "mousedown", "1")
		screen = w.Expect("the button is down on "+item.Name, func(s Screen) bool {
			item = s.follow(item)
			return s.Held || item.Role == inspect.Field && item.Selected
		})
		if screen.Pointer.In(item.Bounds) || !screen.Held {
			return screen
		}
		w.Logf("%s %q has moved from under the pointer", item.Role, item.Name)
		w.Point(screen.corner(), "mouseup", "1")
		w.Expect("the button is up", func(s Screen) bool { return !s.Held })
	}
}

// corner is a place beside the first item, which is a heading: so it is in the dialog if one is open, and no control.
func (s Screen) corner() image.Point { return s.Items[0].Bounds.Min }

// Tap clicks an item. Unless that is a field, it returns once the window has acted, or closed.
func (w *Window) Tap(item inspect.Item) {
	w.Helper()
	before := w.press(item)
	if !before.Menu {
		w.Tool("xdotool", "mouseup", "1")
	}
	w.Until("the click on "+item.Name+" arrives", func() bool {
		screen, err := inspect.Read(w.socket)
		return item.Role == inspect.Field || err != nil || screen.Clicks > before.Clicks
	})
}

// Click clicks the buttons with these names, one after the other.
func (w *Window) Click(names ...string) {
	w.Helper()
	for _, name := range names {
		w.Tap(w.Item(inspect.Button, name))
	}
}

// Wheel turns the wheel over an item, down for a positive number of notches.
func (w *Window) Wheel(item inspect.Item, notches int) {
	w.Helper()
	button := "5"
	if notches < 0 {
		button, notches = "4", -notches
	}
	w.aim(item)
	w.Tool("xdotool", "click", "--repeat", fmt.Sprint(notches), "--delay", "5", button)
}

// Drag holds the button down on an item and moves the pointer by so many pixels. It returns what lets the button go.
func (w *Window) Drag(item inspect.Item, by image.Point) (release func()) {
	w.Helper()
	from := w.press(item).Pointer
	w.Point(from.Add(by.Div(2)))
	w.Point(from.Add(by))
	return func() { w.Tool("xdotool", "mouseup", "1") }
}
