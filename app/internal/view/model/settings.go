package model

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
	"drover/engine/panel"
	"drover/engine/units"
)

// Settings is the page of each panel's timeouts, and of the general settings that hold for every run.
type Settings struct {
	*App
	General bool
	// Panel is the panel whose timeouts are shown. It is empty for the timeouts that all panels start from.
	Panel    string
	Timeouts Timeouts

	Loaded async.Result[api.Settings]
	Groups []Group
	// Apply and Revert are nil while they would do nothing.
	Apply, Revert func()
	Scroll        view.Scroll

	loaded async.Value[struct{}, api.Settings]
	// stored is what the fields held when they were filled.
	stored []string
}

// A Group is some fields under a title.
type Group struct {
	Title  string
	Fields []*Field
}

// generalGroups returns fields that are bound to s.
func generalGroups(s *api.Settings) []Group {
	toggle := func(target *bool, label, help string) *Field {
		return bind(panel.Field{Label: label, Kind: panel.Switch, Help: help}, target, strconv.FormatBool, strconv.ParseBool)
	}
	number := func(target *int, least float64, label, help string) *Field {
		def := panel.Field{Label: label, Kind: panel.Number, Integer: true, Min: &least, Max: new(1e6), Help: help}
		return bind(def, target, strconv.Itoa, wholeNumber(def))
	}
	ceiling := bind(panel.Field{Label: "Longest pause", Example: "2s"}, &s.PollCeiling,
		func(s api.Seconds) string { return units.FormatDuration(s.Duration()) },
		func(text string) (api.Seconds, error) {
			d, err := units.ParseDuration(text)
			return api.SecondsOf(d), err
		})
	ceiling.Short = true
	return []Group{
		{"Notifications", []*Field{bindText(panel.Field{
			Label: "Command to run", Kind: panel.Script, Optional: true,
			Example: `echo "$DROVER_MESSAGE" | mail -s drover me@example.org`,
			Help:    "It runs when a run ends or needs you, also with the window closed.",
		}, &s.Notify)}},
		{"Checking on GPUs and jobs", []*Field{
			toggle(&s.PollThrottle, "Check less when quiet",
				"GPUs, Slurm and progress files are asked less often while nothing changes."),
			number(&s.PollThreshold, 1, "Quiet checks first", "How many checks must find nothing new before they slow down."),
			ceiling,
		}},
		{"Merging results", []*Field{number(&s.FanIn, 0, "Results per group",
			"Workers merge results in groups of this size before they send them. 0 sends each result as it is.")}},
		{"GPUs", []*Field{toggle(&s.WaitForOthers, "Wait for others",
			"When other people hold every GPU, tasks that declare no GPU memory wait. Otherwise they start with a warning.")}},
	}
}

// flatten returns the fields of all groups, and their texts.
func flatten(groups []Group) (fields []*Field, texts []string) {
	for _, g := range groups {
		for _, d := range g.Fields {
			fields = append(fields, d)
			texts = append(texts, d.Text)
		}
	}
	return fields, texts
}

// Update loads and checks the general settings. What the user has typed stays until the master's settings change.
func (p *Settings) Update() {
	if !p.General {
		return
	}
	load := func(ctx context.Context, _ struct{}) (api.Settings, error) { return p.Client.Settings(ctx) }
	p.Loaded = p.loaded.Get(p.loop, struct{}{}, p.edits(), load)
	fresh := generalGroups(new(p.Loaded.Value))
	if _, texts := flatten(fresh); p.Loaded.Err == nil && !slices.Equal(texts, p.stored) {
		p.Groups, p.stored = fresh, texts
	}
	fields, typed := flatten(p.Groups)
	valid := true
	for _, d := range fields {
		d.Problem = message(cmp.Or(d.store(d.Text), d.Check(d.Text)))
		valid = valid && d.Problem == ""
	}
	changed := !slices.Equal(typed, p.stored)
	p.Apply = view.If(changed && valid, func() { tell(p.App, p.apply, typed, func() { p.say("Settings applied") }) })
	p.Revert = view.If(changed, func() { p.stored = nil })
}

// apply stores the texts in the master's latest settings, which hold more than the form shows.
func (p *Settings) apply(ctx context.Context, texts []string) error {
	settings, err := p.Client.Settings(ctx)
	fields, _ := flatten(generalGroups(&settings))
	for i, d := range fields {
		err = cmp.Or(err, d.store(texts[i]))
	}
	if err != nil {
		return err
	}
	return p.Client.SetSettings(ctx, settings)
}

// ShowTimeouts goes to a panel's timeouts.
func (p *Settings) ShowTimeouts(name string) {
	p.Page = p
	p.General, p.Panel = false, name
}

// Scopes returns the choice of whose timeouts to show.
func (p *Settings) Scopes() []view.Action {
	choices := view.Map(p.Library.Panels, func(s StoredPanel) view.Action {
		return view.Choice(s.Title, &p.Panel, s.Name)
	})
	return append([]view.Action{view.Choice("All panels", &p.Panel, "")}, choices...)
}

// Themes returns the choice of appearance.
func (p *Settings) Themes() []view.Action {
	choice := func(label, name string) view.Action {
		return view.Action{Label: label, Selected: p.Prefs.Theme == name, Do: func() {
			p.Prefs.Theme = name
			p.desktop.SetTheme(name)
			p.remember()
		}}
	}
	return []view.Action{choice("As the desktop", ""), choice("Light", "light"), choice("Dark", "dark")}
}
