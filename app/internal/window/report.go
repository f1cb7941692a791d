package window

import (
	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

func drawReport(f *Frame, r Rect, v *model.OpenRun) {
	got := v.Report()
	if !ready(f, r, got) {
		return
	}
	report := got.Value
	if buttons := v.WebPage(); buttons != nil {
		row := r.SplitTop(kit.Control, 10)
		f.ButtonsRight(&row, buttons...)
		f.Text(row, "For your phone or a colleague, the run's folder holds a page that stays fresh: report.html", f.Small())
	}
	f.Page(r, &v.ReportScroll, func(col *Rect) {
		if causes := v.Causes(); len(causes) > 0 {
			title := "Failures by cause"
			if len(report.Warnings) > 0 {
				title = "Failures and warnings by cause"
			}
			f.Group(col, gap, func(col *Rect) {
				section(f, col, title)
				drawCauses(f, col, causes, len(causes))
			})
		}
		right := *col
		left := right.SplitLeft((col.W-gap)/2, gap)
		outcomes := view.Outcomes(report, v.Runs.PanelTitle(v.Run))
		f.Group(&left, gap, func(col *Rect) { drawFacts(f, col, "Outcome", outcomes) })
		if costs := view.Costs(report); len(costs) > 0 {
			f.Group(&right, gap, func(col *Rect) { drawFacts(f, col, "What it used", costs) })
		}
		f.Group(&left, gap, func(col *Rect) { drawPhases(f, col, report) })
		f.Group(&left, 0, func(col *Rect) { drawFacts(f, col, "Counters", view.Counters(report)) })
		if revisions := view.Revisions(report.Revisions, v.Heard); len(revisions) > 0 {
			f.Group(&right, gap, func(col *Rect) { drawFacts(f, col, "Which task ran with what", revisions) })
		}
		if code := view.Code(report.Code); len(code) > 0 {
			f.Group(&right, gap, func(col *Rect) { drawFacts(f, col, "Which code ran", code) })
		}
		f.Group(&right, 0, func(col *Rect) {
			title := col.SplitTop(24, 4)
			copyFile := func() { v.Copy(report.RunFile, "the run file") }
			f.ButtonsRight(&title, Button{Label: "Copy", Kind: view.Quiet, Do: copyFile})
			section(f, &title, "Run file, as run")
			f.Paragraph(col, report.RunFile[:min(len(report.RunFile), 16<<10)], f.Code(), 200)
		})
		col.CutTop(max(left.Y, right.Y) - col.Y)
	})
}

// drawCauses cuts at most so many causes off the top of col.
func drawCauses(f *Frame, col *Rect, causes []model.Cause, most int) {
	for _, cause := range causes[:min(len(causes), most)] {
		row := col.CutTop(26)
		f.Highlighted(row, cause.Reason, f.Colors.Wash(tintOf(f, cause.Mark)), cause.List)
		row = row.Inset(4, 0)
		marked(f, row.CutLeft(116), cause.Mark, view.Count(cause.Count, "task"), f.Body().Bold())
		f.Text(row, cause.Reason, f.Body())
	}
	if more := len(causes) - most; more > 0 {
		f.Text(col.CutTop(20).Inset(4, 0), "and "+view.Count(more, "other cause")+", listed under Report", f.Small())
	}
}

// drawFacts leaves out the facts that have no value.
func drawFacts(f *Frame, col *Rect, title string, facts []view.Fact) {
	section(f, col, title)
	for _, fact := range facts {
		if right := *col; fact.Value != "" {
			f.Paragraph(new(right.CutLeft(min(150, col.W*0.42))), fact.Name, f.Muted(), 1)
			f.Paragraph(&right, fact.Value, f.Body(), 6)
			col.CutTop(right.Y - col.Y + 4)
		}
	}
}

func drawPhases(f *Frame, col *Rect, r api.Report) {
	line := func(style kit.Style, name string, cells ...string) {
		row := col.CutTop(23)
		f.Text(row.CutLeft(col.W/5), name, style)
		for _, cell := range cells {
			f.Text(row.CutLeft(col.W/5), cell, style.Right())
		}
	}
	line(f.Body().Bold(), "Phase", "Times", "Min", "Mean", "Max")
	for _, phase := range []string{"queue", "launch", "run", "transfer", "merge"} {
		if s := r.Phases[phase]; s.Samples > 0 {
			line(f.Body(), phase, view.Number(s.Samples), view.Time(s.Min), view.Time(s.Mean), view.Time(s.Max))
		} else {
			line(f.Muted(), phase, "0", view.Unknown, view.Unknown, view.Unknown)
		}
	}
}
