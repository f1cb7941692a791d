package window

import (
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// drawSteps cuts the strip of a run's steps off the top of r, if it has any.
func drawSteps(f *Frame, r *Rect, v *model.OpenRun) {
	steps := v.Run.Steps.All()
	if len(steps) == 0 {
		return
	}
	row, n := r.SplitTop(40, 2), float32(len(steps))
	arrow := float32(18)
	if row.W/n < 90 {
		arrow = 2
	}
	width := float32(int((row.W - arrow*(n-1)) / n))
	for i, step := range steps {
		if i > 0 {
			if between := row.CutLeft(arrow); arrow > 2 {
				f.Icon(between, 16, theme.NavigateNextIcon(), f.Colors.Muted)
			}
		}
		if i == len(steps)-1 {
			width = row.W
		}
		drawStep(f, row.CutLeft(width), step, v.Tasks.Filter(step.Name))
	}
}

func drawStep(f *Frame, r Rect, step api.RunStep, filter Button) {
	c := step.Counts
	back, border := f.Colors.Card, f.Colors.Border
	if f.Pressable(r, filter.Label, filter.Selected, filter.Do) || filter.Selected {
		back = f.Colors.Wash(f.Colors.Accent)
	}
	if filter.Selected {
		border = f.Colors.Accent
	}
	f.Fill(r, kit.Radius, back)
	f.Outline(r, kit.Radius, 1, border)
	f.Describe(r, filter.Label, view.Tally(c))
	whole := r
	r = r.Inset(min(10, r.W/8), 5)
	line := r.CutTop(20)
	f.TextLeft(&line, step.Name, f.Body().Bold())
	if done := view.Number(c.Succeeded) + " of " + view.Number(c.Total); f.Width(done, f.Small().Font) < line.W {
		f.TextLeft(&line, done, f.Small())
	}
	var shares []kit.Share
	states := []api.State{api.Succeeded, api.Running, api.Cancelled, api.Stopped, api.Rejected, api.Failed}
	counts := []int{c.Succeeded, c.Running, c.Cancelled, c.Stopped, c.Rejected, c.Failed}
	for i, state := range states {
		shares = append(shares, kit.Share{Of: float64(counts[i]) / float64(max(1, c.Total)), Color: tintOf(f, state)})
	}
	// Where room is short, the failures are the last to go.
	for i := len(states) - 1; i > 0; i-- {
		text := view.Number(counts[i])
		if width := f.Width(text, f.Small().Font) + 21; counts[i] > 0 && width <= line.W {
			marked(f, line.SplitRight(width, 6), model.Mark(states[i]), text, f.Small())
		}
	}
	f.Stack(r.Band(4), shares...)
	f.Tip(whole, view.Join(step.Name, view.Tally(c), step.Reason)+"\nClick to list only its tasks.")
}

// stageLook greys a stage that went on without the item, so that its success is not taken for the item's.
func stageLook(f *Frame, run api.Run, way []api.Stage, at int) (icon view.Icon, tint kit.Color, tip func() string) {
	icon, tint = look(f, way[at].State)
	note := ""
	if way[at].State != api.Cancelled && view.Without(run, way, at) {
		icon, tint, note = theme.ContentRemoveIcon(), f.Colors.Muted, "without this item"
	}
	return icon, tint, func() string { return view.Join(view.TaskAt(way[at]).Name(), string(way[at].State), note) }
}

// drawWay shows an item's task in each step by name. A click selects that task.
func drawWay(f *Frame, row Rect, s *model.Selection, item, selected api.Task) {
	for i, stage := range item.Way {
		t, style := view.TaskAt(stage), f.Small()
		room := row.W/float32(len(item.Way)-i) - 4
		chip := row.SplitLeft(min(f.Width(stage.Step, style.Bold().Font)+38, room), 4).Band(22)
		current := view.Same(&t, &selected)
		share := float32(0.1)
		if f.Pressable(chip, "Go to "+t.Name(), current, s.StageOpener(item.Index, item.Way, i, s.Monitor.Tab)) {
			share = 0.2
		}
		icon, tint, tip := stageLook(f, s.Run, item.Way, i)
		f.Fill(chip, 11, kit.Mix(f.Colors.Card, tint, share))
		if current {
			style = style.Bold()
			f.Outline(chip, 11, 1, tint)
		}
		withIcon(f, chip.Inset(min(8, chip.W/6), 0), icon, stage.Step, style.In(tint))
		f.Tip(chip, tip())
	}
}

// stagesWidth is the room that [drawStages] wants.
func stagesWidth(steps int) float32 { return min(16*float32(steps), 112) }

// drawStages shows a row's way as small boxes. A click on one opens the log of that task.
func drawStages(f *Frame, r Rect, s *model.Selection, row *leaderboard.Row) {
	width := r.W / float32(len(row.Way))
	for i, stage := range row.Way {
		cell, name := r.CutLeft(width), view.TaskAt(stage).Name()
		icon, tint, tip := stageLook(f, s.Run, row.Way, i)
		box, share := cell.Center(max(1, width-2), 14), float32(0.2)
		if f.Spot(kit.Spot{Rect: cell, Tap: s.StageOpener(row.Index, row.Way, i, model.LogTab), Tip: tip}) || width < 12 {
			share = 0.55
		}
		f.Describe(cell, "Stage "+name, string(stage.State))
		f.Fill(box, 3, kit.Mix(f.Colors.Card, tint, share))
		if width >= 12 {
			f.Icon(box, 12, icon, tint)
		}
	}
}
