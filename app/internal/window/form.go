package window

import (
	"cmp"
	"errors"
	"slices"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/prefs"
	"drover/app/internal/window/kit"
	"drover/engine/panel"
	"drover/engine/runfile"
)

// A form is the page on which a panel is filled in and run.
type form struct {
	launcher
	name string
	// text is the panel that fields were made from; values outlive a change to it.
	text   string
	fields []*field
	values map[string]string
	more   bool
	scroll kit.Scroll
}

func (s *shell) form(name string) *form {
	if s.forms[name] == nil {
		s.forms[name] = s.newForm(name, s.prefs.Forms[name])
	}
	return s.forms[name]
}

func (s *shell) newForm(name string, last prefs.Form) *form {
	return &form{launcher: s.newLauncher(last), name: name, values: last.Values}
}

// remembered leaves out what is at its default, so that a new default shows.
func (m *form) remembered() prefs.Form {
	values := m.values
	if m.text != "" {
		values = map[string]string{}
	}
	for _, d := range m.fields {
		if d.text() != d.Default {
			values[d.Name] = d.text()
		}
	}
	return prefs.Form{Values: values, Dir: m.folder.text(), Profile: m.profile, Strategy: string(m.strategy), GPUMemory: m.gpuMemory.text()}
}

// adopt makes the fields anew when the panel has changed.
func (m *form) adopt(p storedPanel) {
	if p.Text == m.text {
		return
	}
	values := m.remembered().Values
	m.text, m.fields, m.memoryField = p.Text, nil, nil
	for _, def := range p.parsed.Fields {
		text, known := values[def.Name]
		if !known {
			text = def.Default
		}
		d := newField(def, text)
		m.fields, m.more = append(m.fields, d), m.more || def.Advanced && text != def.Default && text != ""
		if def.Key == "resources.gpu_memory" || def.Key == "gpu_memory" {
			m.memoryField = d
		}
	}
}

func (m *form) draw(f *kit.Frame, r kit.Rect) {
	p, found := m.panel(m.name)
	if !found {
		f.Text(r, "Loading…", f.Body().In(f.Colors.Muted).Centered())
		return
	}
	edit := kit.Button{Label: "Edit panel", Icon: theme.DocumentCreateIcon(), Do: func() { m.editPanel(p.Name, p.Text, false) }}
	heading(f, &r, p.title(),
		kit.Button{Label: "Timeouts", Icon: theme.HistoryIcon(), Do: func() { m.settings.open(p.Name) }},
		edit,
		kit.Button{Label: "More", Icon: theme.MoreHorizontalIcon(), Bare: true, Menu: func() []kit.Choice { return m.choices(p) }})
	if p.parsed == nil || !p.parsed.Runnable {
		f.Card(r)
		f.Empty(r, "This panel cannot be run", cmp.Or(p.Problem, "It has no command, and only holds timeouts for the run files that name it."), edit)
		return
	}
	m.adopt(p)
	values := map[string]string{}
	for _, d := range m.fields {
		values[d.Name] = d.text()
	}
	source, err := p.parsed.Source(values, "")
	fault := m.drawLauncher(f, r.CutRight(launcherWidth(r)), source, err, m.explain)
	r.CutRight(gap)
	f.Spot(kit.Spot{Rect: r, Drop: m.drop})
	f.Card(r)
	f.Page(r.Inset(18, 14), &m.scroll, func(col *kit.Rect) { m.drawFields(f, col, p.parsed, fault) })
}

func (m *form) drawFields(f *kit.Frame, col *kit.Rect, p *panel.Panel, fault *runfile.Error) {
	drawHelp(f, col, p)
	draw := func(advanced bool) {
		for _, d := range m.fields {
			if d.Advanced == advanced {
				m.drawField(f, col, d, m.problem(d, fault), m.folder.text())
			}
		}
	}
	draw(false)
	m.drawField(f, col, m.folder, m.problem(m.folder, fault), m.dir)
	fold(f, col, "More options", &m.more)
	if m.more {
		draw(true)
		m.drawOptions(f, col, fault)
	}
}

func drawHelp(f *kit.Frame, col *kit.Rect, p *panel.Panel) {
	if p.Help != "" {
		f.Paragraph(col, view.Reflow(p.Help), f.Body().In(f.Colors.Muted), 12)
		f.Rule(col.CutTop(gap))
		col.CutTop(14)
	}
}

// explain words a mistake for the space beside Run, and opens the fold that hides its field.
func (m *form) explain(err error) (text string, mild bool) {
	fault, _ := errors.AsType[*runfile.Error](err)
	if fault == nil {
		return err.Error(), false
	}
	d := m.faulty(fault)
	if d == nil {
		return fault.Message, false
	}
	if m.more = m.more || d.Advanced; d.empty() && !d.Optional {
		return "Fill in “" + d.Label + "”.", !m.insisted
	}
	return d.Label + ": " + fault.Message, false
}

func (m *form) faulty(fault *runfile.Error) *field {
	if i := slices.IndexFunc(m.fields, func(d *field) bool { return d.blamed(fault) }); i >= 0 {
		return m.fields[i]
	}
	return nil
}

// drop puts files into the first empty field that takes one.
func (m *form) drop(paths []string) {
	if i := slices.IndexFunc(m.fields, func(d *field) bool { return d.isPath() && d.empty() }); i >= 0 {
		m.fields[i].take(paths)
	} else {
		m.say("Drop it on the field that it is for")
	}
}

func (m *form) choices(p storedPanel) []kit.Choice {
	remove := kit.Choice{Label: "Delete the panel", Do: kit.If(!p.Bundled || p.Changed, func() { m.deletePanel(p) })}
	if p.Bundled {
		remove.Label = "Restore the bundled panel"
	}
	return []kit.Choice{
		{Label: "Reset the form", Do: func() { m.forms[m.name] = m.newForm(m.name, prefs.Form{}); m.page = m.forms[m.name] }},
		{},
		{Label: "Copy the panel", Do: func() { m.editPanel(p.Name+"-copy", view.Retitle(p.Text, p.title()+" (copy)"), true) }},
		{Label: "Export the panel…", Do: func() { m.exportText(p.Name+".toml", p.Text) }},
		remove,
	}
}
