package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"drover/app/internal/view"
	"drover/app/internal/view/prefs"
	"drover/engine/panel"
	"drover/engine/runfile"
)

// A Form is the page on which a panel is filled in and run.
type Form struct {
	*Launcher
	Name string
	// Panel has no name until the library has loaded. Unusable says why the panel cannot be run.
	Panel    StoredPanel
	Unusable string
	Fields   []*Field
	// More is set while the advanced fields are unfolded.
	More   bool
	Scroll view.Scroll

	// offered holds the options that suit the panel.
	offered []*Field
	// text is the panel that the fields were made from, and values is what the first fields are filled with.
	text   string
	values map[string]string
}

// remembered leaves out the values that equal their defaults, so that a changed default takes effect.
func (m *Form) remembered() prefs.Form {
	values := m.values
	if m.text != "" {
		values = map[string]string{}
	}
	for _, d := range m.Fields {
		if d.Text != d.Default {
			values[d.Name] = d.Text
		}
	}
	options := map[string]string{}
	for _, d := range m.options {
		if view.Assignment(d.Field, d.Text) != "" {
			options[d.Key] = d.Text
		}
	}
	return prefs.Form{
		Values: values, Dir: m.folder.Text, Profile: m.profile, Strategy: string(m.strategy), GPUMemory: m.memory.Text,
		Options: options,
	}
}

func (m *Form) addOptions(texts map[string]string) {
	defs := view.RunOptions()
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		listed := slices.ContainsFunc(defs, func(f panel.Field) bool { return f.Key == key })
		if def, known := view.OptionFor(key); known && !listed {
			defs = append(defs, def)
		}
	}
	for _, def := range defs {
		d := newField(def, texts[def.Key])
		d.Short = def.Kind != panel.Script
		m.options = append(m.options, d)
		// A limit that is left from the last run must not act unseen.
		m.More = m.More || !d.empty()
	}
}

// suits reports whether an option is of use in this panel, and is not one of its own fields.
func (m *Form) suits(option *Field) bool {
	own := func(d *Field) bool { return d.Key == option.Key || d.Name == option.Key }
	sweeps := func(d *Field) bool { return d.Kind == panel.List || d.Kind == panel.Arguments }
	_, fixed := panel.Draft(m.text).Get(option.Key)
	switch {
	case !option.empty():
		return true
	case strings.HasPrefix(option.Key, "tune.") && !slices.ContainsFunc(m.Fields, sweeps):
		return false
	}
	return !slices.ContainsFunc(m.Fields, own) && (option.Key != "setup" || !fixed)
}

// Rows returns all that can be filled in, in its order on the page.
func (m *Form) Rows() []*Field {
	rows := slices.Concat(m.Fields, m.CommonFields(), m.offered)
	if m.Redo.InPlace() {
		return rows
	}
	return slices.Insert(rows, 0, m.name)
}

func (m *Form) typed() map[string]string {
	values := map[string]string{}
	for _, d := range m.Fields {
		values[d.Name] = d.Text
	}
	return values
}

// used returns what is typed into the fields that apply. The others keep their text for later, and say why they wait.
func (m *Form) used() map[string]string {
	filled := view.Map(view.Filter(m.Fields, func(d *Field) bool { return !d.empty() }), func(d *Field) string {
		return d.Name
	})
	label := func(name string) string {
		d, _ := view.Find(m.Fields, func(d *Field) bool { return d.Name == name })
		return "“" + d.Label + "”"
	}
	values := m.typed()
	for _, d := range m.Fields {
		d.Unused = ""
		if d.Applies(filled) {
			continue
		}
		values[d.Name] = d.Default
		if slices.Contains(filled, d.Unless) {
			d.Unused = "Not used, since " + label(d.Unless) + " is filled in."
		} else {
			d.Unused = "Not used until " + label(d.When) + " is filled in."
		}
	}
	return values
}

// SaveAsPanel returns what opens the editor on a new panel with this form's command, or nil if the form has none.
func (m *Form) SaveAsPanel() func() {
	command, found := view.Find(m.Fields, func(d *Field) bool { return d.Key == "command" })
	return view.If(found, func() {
		title := cmp.Or(panel.Program(command.Text), "My panel")
		draft, err := panel.Draft(m.text).Filled(title, m.typed())
		if err != nil {
			m.complain(err)
			return
		}
		m.Library.edit(fileName(title), string(draft), true)
		m.Library.draft.start = m.folder.Text
	})
}

// makeFields keeps what the user has entered.
func (m *Form) makeFields() {
	values := m.remembered().Values
	m.text = m.Panel.Text
	m.Fields, m.panelMemory = nil, nil
	for _, def := range m.Panel.Parsed.Fields {
		text, known := values[def.Name]
		if !known {
			text = def.Default
		}
		d := m.Files.field(def, text, &m.folder.Text)
		m.Fields = append(m.Fields, d)
		m.More = m.More || def.Advanced && text != def.Default && text != ""
		if def.Key == "resources.gpu_memory" || def.Key == "gpu_memory" {
			m.panelMemory = d
		}
	}
	m.offered = view.Filter(m.options, m.suits)
	for _, d := range m.offered {
		d.Advanced = d.Key != "setup"
	}
}

// Update checks the form, and assigns a mistake to the field that caused it.
func (m *Form) Update() {
	m.Panel, _ = m.Library.panel(m.Name)
	m.Unusable = ""
	if m.Panel.Parsed == nil || !m.Panel.Parsed.Runnable {
		m.Unusable = cmp.Or(m.Panel.Problem, "It has no command, and only holds timeouts for the run files that name it.")
		return
	}
	if m.Panel.Text != m.text {
		m.makeFields()
	}
	values := m.used()
	m.name.Example = view.ProposeName(m.Panel.Parsed, values, m.folder.Text)
	name := cmp.Or(strings.TrimSpace(m.name.Text), m.name.Example)
	if m.Redo.InPlace() {
		name = m.Redo.Of.Name
	}
	source, err := m.Panel.Parsed.Source(values, "")
	source.Text += "name = " + runfile.Quote(name) + "\n"
	m.check(source, err)
	for _, d := range m.Rows() {
		d.Problem = m.problem(d)
	}
	if m.Fault != nil {
		m.explain()
	}
}

func (m *Form) problem(d *Field) string {
	if d.empty() && !m.insisted {
		return ""
	}
	if err := d.Check(d.Text); err != nil || !d.blamed(m.Fault) {
		return message(err)
	}
	return m.fault()
}

// fault is the fault's message, with the form's labels in place of a run file's keys.
func (m *Form) fault() string {
	wait := ""
	if d, found := view.Find(m.Fields, func(d *Field) bool { return d.Key == "watch" }); found {
		wait = ", or fill in “" + d.Label + "” to wait for them"
	}
	return strings.NewReplacer(
		", or add watch = true to wait for files", wait,
		" to stage:", ":",
		"under setup", "under “Environment”",
		"starts at workdir", "starts at the folder under “Start in”",
		"starts at the run file's folder", "starts at the folder under “Start in”",
		`stop_early needs the metric to compare: add metric = "val_loss" under [tune]`, "fill in “Compare tasks by” too",
		"over must name a key of [tasks]", "this must name something that is swept",
	).Replace(m.Fault.Message)
}

// explain rewords the fault in terms of its field, and unfolds that field.
func (m *Form) explain() {
	d, found := view.Find(m.Rows(), func(d *Field) bool { return d.blamed(m.Fault) })
	if !found {
		m.Obstacle.Text = m.fault()
		return
	}
	m.More = m.More || d.Advanced
	m.Obstacle.Text = d.Label + ": " + m.fault()
	if d.empty() && !d.Optional {
		m.Obstacle.Text = "Fill in “" + d.Label + "”."
		if !m.insisted {
			m.Obstacle.Mark = Info
		}
	}
}

// Drop puts files into the first empty field that takes a path.
func (m *Form) Drop(paths []string) {
	if d, found := view.Find(m.Fields, func(d *Field) bool { return d.isPath() && d.empty() }); found {
		d.Drop(paths)
	} else {
		m.say("Drop it on the field that it is for")
	}
}

// Edit opens the panel in the editor.
func (m *Form) Edit() { m.Library.edit(m.Name, m.Panel.Text, false) }

// Menu offers what else can be done with the panel.
func (m *Form) Menu() []view.Action {
	p := m.Panel
	remove := view.Action{Label: "Delete the panel", Do: view.If(!p.Bundled || p.Changed, func() { m.Library.remove(p) })}
	if p.Bundled {
		remove.Label = "Restore the bundled panel"
	}
	copied := view.Retitle(p.Text, p.Title+" (copy)")
	return []view.Action{
		{Label: "Reset the form", Do: func() { m.Library.fillForm(p.Name, prefs.Form{}) }},
		{},
		{Label: "Edit the panel", Do: m.Edit},
		{Label: "Copy the panel", Do: func() { m.Library.edit(p.Name+"-copy", copied, true) }},
		{Label: "Export the panel…", Do: func() { m.Files.exportText(p.Name+".toml", p.Text) }},
		remove,
	}
}
