package desk

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/app/internal/rig"
	"drover/app/internal/view"
	"drover/app/internal/window/inspect"
)

// A Screen is what the window shows at one moment.
type Screen struct{ inspect.Screen }

// Screen reads the window.
func (w *Window) Screen() Screen {
	w.Helper()
	screen, err := inspect.Read(w.socket)
	if err != nil {
		w.Fatalf("reading the window: %v\n%s", err, w.Process.Output())
	}
	if w.record != nil {
		w.record(Screen{screen})
	}
	return Screen{screen}
}

// Record has every screen that is read from now on passed to a function, or with nil to none.
func (w *Window) Record(record func(Screen)) {
	w.record = nil
	w.Screen() // the timings so far are not wanted
	w.record = record
}

// Find returns the last enabled item with that role and name, which is the one on top.
func (s Screen) Find(role inspect.Role, name string) (inspect.Item, bool) {
	for _, item := range slices.Backward(s.Items) {
		if item.Role == role && item.Name == name && !item.Disabled {
			return item, true
		}
	}
	return inspect.Item{}, false
}

// Saying returns the first text or button that contains the words.
func (s Screen) Saying(words string) (inspect.Item, bool) {
	return view.Find(s.Items, func(item inspect.Item) bool {
		return (item.Role == inspect.Text || item.Role == inspect.Button) && strings.Contains(item.Name, words)
	})
}

// Says reports whether some text or button contains the words.
func (s Screen) Says(words string) bool {
	_, found := s.Saying(words)
	return found
}

func (s Screen) String() string {
	var b strings.Builder
	for _, item := range s.Items {
		fmt.Fprintf(&b, "%s %q %s\n", item.Role, item.Name, item.Value)
	}
	return b.String()
}

// Expect waits for a screen that meets the condition, and fails with the last one if none does.
func (w *Window) Expect(what string, holds func(Screen) bool) Screen {
	w.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(20 * time.Millisecond) {
		screen := w.Screen()
		if holds(screen) {
			return screen
		}
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting until %s; the window shows:\n%s", what, screen)
		}
	}
}

// See waits until the window says the words.
func (w *Window) See(words string) (item inspect.Item) {
	w.Helper()
	w.Expect(fmt.Sprintf("it says %q", words), func(s Screen) (found bool) {
		item, found = s.Saying(words)
		return found
	})
	return item
}

// Item waits until an item is there and has stopped moving.
func (w *Window) Item(role inspect.Role, name string) (item inspect.Item) {
	w.Helper()
	w.Expect(fmt.Sprintf("there is a %s %q", role, name), func(s Screen) bool {
		before := item.Bounds
		item, _ = s.Find(role, name)
		return !before.Empty() && item.Bounds == before
	})
	return item
}

// Fill replaces a field's text by typing.
func (w *Window) Fill(name, text string) {
	w.Helper()
	holds := func(what string, check func(inspect.Item) bool) {
		w.Helper()
		w.Expect(fmt.Sprintf("the field %q %s", name, what), func(s Screen) bool {
			item, found := s.Find(inspect.Field, name)
			return found && check(item)
		})
	}
	w.Tap(w.Item(inspect.Field, name))
	holds("has the focus", func(item inspect.Item) bool { return item.Selected })
	w.Press("ctrl+a", "BackSpace")
	holds("is empty", func(item inspect.Item) bool { return item.Value == "" })
	w.Tool("xdotool", "type", "--delay", "4", "--", strings.ReplaceAll(text, "\n", "\r"))
	holds("holds "+text, func(item inspect.Item) bool { return item.Value == text })
}
