package view

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"drover/engine/panel"
	"drover/engine/runfile"
)

// RunOptions returns the fields that every form has, for the keys of a run file that suit any panel.
func RunOptions() []panel.Field {
	option := func(key, label string, kind panel.Kind, example, help string) panel.Field {
		f := panel.Field{
			Name: key, Key: key, Label: label, Kind: kind, Example: example, Help: help, Optional: true, Advanced: true,
		}
		if kind == panel.Number {
			f.Integer, f.Min = true, new(1.0)
		}
		return f
	}
	return []panel.Field{
		option("setup", "Environment", panel.Script, "module load cuda",
			"Shell lines that run first, such as conda activate, module load or export."),
		option("timeouts.task", "Time limit for each task", panel.Text, "12 h",
			"For this run. If empty, the panel's Timeouts apply."),
		option("max_running", "At most this many tasks at once", panel.Number, "no limit",
			"Leaves the rest of the machine to others."),
		option("exclude_gpus", "GPUs to leave alone", panel.Text, "0, 3", "Their numbers, as on the Monitor."),
		option("resources.memory", "Main memory for each task", panel.Text, "20 GiB",
			"A task waits until this much RAM is free."),
		option("max_failures", "Pause after this many failures", panel.Number, "never", ""),
		option("tune.metric", "Compare tasks by", panel.Text, "val_loss", "A number that your program prints."),
		option("tune.over", "Compare their means over", panel.Text, "seed",
			"Tasks that differ only in this count as one setting."),
		option("tune.stop_early", "Stop poor settings early", panel.Switch, "",
			"After a ninth and a third of the way, only the best third goes on."),
	}
}

var plainKey = regexp.MustCompile(`^(tune\.goal|priority|retries|(timeouts|resources)\.\w+)$`)

// OptionFor returns the field for a key. Beside the [RunOptions], there is one for each plain key that a change to a
// run can set, so that a form can still show that run.
func OptionFor(key string) (panel.Field, bool) {
	if f, found := Find(RunOptions(), func(f panel.Field) bool { return f.Key == key }); found {
		return f, true
	}
	label := map[string]string{"tune.goal": "The best value is the", "priority": "Priority", "retries": "Retries"}[key]
	return panel.Field{
		Name: key, Key: key, Label: cmp.Or(label, key), Kind: panel.Text, Optional: true, Advanced: true,
		Help: "From the run that you edited.",
	}, plainKey.MatchString(key)
}

// Assignment writes what was typed into a field for a key as KEY=VALUE. It is empty if that sets nothing.
func Assignment(f panel.Field, text string) string {
	switch text = strings.TrimSpace(text); {
	case text == "", f.Kind == panel.Switch && text != "true":
		return ""
	case f.Key == "exclude_gpus":
		return f.Key + "=" + ListOf(strings.Fields(strings.ReplaceAll(text, ",", " ")))
	}
	return f.Key + "=" + runfile.Quote(text)
}

// ProposeName names a run after its program and its first input, as in "ctffind day2".
func ProposeName(p *panel.Panel, values map[string]string, dir string) string {
	name, input := p.Name, ""
	for _, f := range p.Fields {
		text := strings.TrimSpace(values[f.Name])
		switch {
		case text == "":
		case f.Key == "command" && panel.Program(text) != "":
			name = panel.Program(text)
		case input != "" || f.Advanced:
		case f.Kind == panel.Glob && strings.ContainsAny(text, "*?{"):
			folder, _ := PatternParts(Resolve(dir, text))
			input = filepath.Base(folder)
		case f.Kind == panel.Glob, f.Kind == panel.File, f.Kind == panel.Table, f.Kind == panel.Lines:
			input = strings.TrimSuffix(filepath.Base(text), filepath.Ext(text))
		}
	}
	// Long file names differ mostly at their ends.
	for len(input) > 40 && strings.ContainsAny(input, "_- ") {
		input = input[strings.IndexAny(input, "_- ")+1:]
	}
	return strings.TrimSpace(name + " " + strings.Trim(input, "./"))
}

// PatternParts splits a glob into the folder in which it starts, without escapes, and the rest.
func PatternParts(pattern string) (dir, rest string) {
	var plain strings.Builder
	rest = pattern
	for i := 0; i < len(pattern) && !strings.ContainsRune("*?[{", rune(pattern[i])); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		plain.WriteByte(pattern[i])
		if pattern[i] == '/' {
			dir, rest = plain.String(), pattern[i+1:]
		}
	}
	return dir, rest
}
