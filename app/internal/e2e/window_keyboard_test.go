package e2e

import (
	"image"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/gputest"
)

// focusOf returns what has the focus: a field, or the ring around another control.
func focusOf(s desk.Screen) (name string, bounds image.Rectangle) {
	for _, item := range s.Items {
		switch {
		case item.Role == inspect.Field && item.Selected:
			return item.Name, item.Bounds
		case item.Role == inspect.Picture && item.Name == "Focus":
			return item.Value, item.Bounds
		}
	}
	return "", image.Rectangle{}
}

// unreachedByTab presses Tab until the focus has gone round, and returns the controls in view that it never had.
func unreachedByTab(w *desk.Window) (names []string) {
	w.Helper()
	w.Expect("it has loaded", func(s desk.Screen) bool { return !s.Says("Loading…") })
	left := slices.DeleteFunc(w.Screen().Items, func(item inspect.Item) bool {
		return item.Disabled || item.Role != inspect.Button && item.Role != inspect.Field
	})
	name, bounds := focusOf(w.Screen())
	for rounds := 0; rounds < 2 && len(left) > 0; {
		w.Press("Tab")
		name, bounds = focusOf(w.Expect("the focus has left "+name, func(s desk.Screen) bool {
			next, at := focusOf(s)
			return next != "" && (next != name || at != bounds)
		}))
		if name == "Monitor" {
			rounds++
		}
		// A list is one stop, in which the arrows go from row to row.
		isList := !slices.ContainsFunc(w.Screen().Items, func(item inspect.Item) bool {
			return item.Name == name && item.Role != inspect.Text
		}) && !strings.HasPrefix(name, "Column ")
		left = slices.DeleteFunc(left, func(item inspect.Item) bool {
			return item.Name == name || item.Name == "Sort by "+strings.TrimPrefix(name, "Column ") ||
				isList && item.Role == inspect.Button && item.Bounds.Min.Y >= bounds.Min.Y-2 &&
					item.Bounds.Min.X < bounds.Max.X && item.Bounds.Max.X > bounds.Min.X
		})
	}
	for _, item := range left {
		names = append(names, item.Name)
	}
	return names
}

func TestAMenuThatWasClickedOpenTakesKeys(t *testing.T) {
	w := newDesk(t).Open()
	w.Click("Add a panel")
	w.Item(inspect.Button, "New panel")
	w.Press("Escape")
	w.Expect("the menu has closed", func(s desk.Screen) bool { return !s.Menu })
	w.Click("Add a panel")
	w.Item(inspect.Button, "New panel")
	w.Press("Down", "Return")
	w.Item(inspect.Button, "Discard")
}

func TestTheKeyboardReachesEveryControl(t *testing.T) {
	d := newDesk(t)
	d.GPUs(gputest.Cards(2)...)
	d.Serve()
	d.Finish("command = 'echo loss=0.{{index}}; [ {{index}} != 2 ]'\ntasks.lr = [1, 2, 3]")
	w := d.Open()
	for _, clicks := range [][]string{
		{"Monitor", "Overview"}, {"Tasks"}, {"Leaderboard"}, {"Tune"}, {"Log"}, {"Timeline"}, {"Results"}, {"Timeouts"}, {"Report"},
		{"History"}, {"GPU use"}, {"Workers"}, {"Profiles", "New profile", "A Slurm cluster"}, {"Settings", "General"},
		{"Doctor"}, {"Command"}, {"PyTorch sweep"}, {"Add a panel", "New panel"},
	} {
		w.Click(clicks...)
		if names := unreachedByTab(w); len(names) > 0 {
			t.Errorf("after %q, Tab does not reach %q", clicks, names)
		}
	}
}
