package model

import (
	"testing"
	"time"

	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/profile"
	"drover/engine/timeouts"
)

func (b *harness) field(fields []*Field, label string) *Field {
	b.Helper()
	d, found := view.Find(fields, func(d *Field) bool { return d.Label == label })
	if !found {
		b.Fatalf("there is no field %q", label)
	}
	return d
}

func TestSettingsChangeOnlyWhatTheFormHolds(t *testing.T) {
	withModels(t, func(b *harness) {
		p := b.Settings
		b.master.settings = api.Settings{PollThreshold: 3, PollCeiling: 2}
		b.Page, p.General = p, true
		b.settle()
		b.want(p.Apply == nil, true)
		fields, _ := flatten(p.Groups)
		pause := b.field(fields, "Longest pause")
		pause.Text = "soon"
		b.settle()
		b.want(p.Apply == nil && pause.Problem != "", true)

		pause.Text = "1m"
		b.settle()
		b.master.settings.GPUsOff = []string{"GPU-1"}
		p.Apply()
		b.settle()
		b.want(b.master.settings, api.Settings{PollThreshold: 3, PollCeiling: 60, GPUsOff: []string{"GPU-1"}})
		b.want(p.Revert == nil, true)
		b.pick("Dark", p.Themes()...)
		b.want(b.desk.theme, "dark")
	})
}

func (b *harness) taskTimeout(scope string) *TimeoutRow {
	table := &b.Settings.Timeouts
	b.settle(func() { table.Load(api.Scope{Panel: scope}) })
	row, _ := view.Find(table.Rows, func(r *TimeoutRow) bool { return r.Name == timeouts.Task })
	return row
}

func TestATimeoutIsSavedOnceWhenItIsLeft(t *testing.T) {
	withModels(t, func(b *harness) {
		row := b.taskTimeout("greet")
		b.want(row.Own, false)
		row.Save()
		row.Text = "2h"
		row.Save()
		b.want(b.taskTimeout("").Own, true)
		b.want(b.master.requests, []string{"timeout greet 2h0m0s"})
		b.want(b.Toast(), "Saved, but the value from all panels keeps it at 1h")
	})
}

func TestATimeoutThatEndsTasksNeedsConsent(t *testing.T) {
	withModels(t, func(b *harness) {
		b.master.wouldEnd = 2
		b.taskTimeout("greet").Set(time.Second)
		b.settle()
		b.want(len(b.master.requests), 0)
		b.pick("End 2 tasks", b.desk.answers...)
		b.want(b.master.requests, []string{"timeout greet 1s"})
	})
}

func TestAProfileIsCheckedSavedAndRenamed(t *testing.T) {
	withModels(t, func(b *harness) {
		p := b.Profiles
		b.Page = p
		b.pick("A Slurm cluster", p.NewMenu()...)
		limit := b.field(p.Form.Fields, "Time limit for each job")
		limit.Text = "long"
		b.settle()
		b.want(!p.Valid && limit.Problem != "", true)

		limit.Text = "90 min"
		for _, name := range []string{"first", "second"} {
			p.Form.Fields[0].Text = name
			b.settle()
			p.Save()
			b.settle()
		}
		b.want(p.Changed, false)
		docs := b.Library.ProfileDocs
		saved, err := profile.Parse(docs[0].Name, docs[0].Text)
		if err != nil || len(docs) != 1 || saved.Name != "second" || saved.Job.Time != 90*time.Minute {
			b.Fatalf("%+v: %v", docs, err)
		}

		b.pick("A Slurm cluster", p.NewMenu()...)
		p.Form.Fields[0].Text = "second"
		b.settle()
		b.want(p.Form.Fields[0].Problem, "Another profile has this name.")
	})
}

func TestABrokenProfileIsEditedAsText(t *testing.T) {
	withModels(t, func(b *harness) {
		p := b.Profiles
		b.Page = p
		p.Open(api.Document{Kind: api.ProfileKind, Name: "lab", Text: "= ="})
		b.want(p.Form == nil && p.Stored.Problem != "", true)
		p.Text = profile.New("lab", profile.Slurm).Text()
		b.settle()
		p.Save()
		b.settle()
		b.want(p.Form != nil && !p.Changed, true)
	})
}
