package view

import (
	"regexp"
	"slices"
	"strings"

	"drover/app/internal/view/prefs"
	"drover/engine/panel"
	"drover/engine/runfile"
)

var titleLine = regexp.MustCompile(`(?m)^title\s*=\s*("[^"\n]+"|'[^'\n]+')`)

// Retitle changes the title in a panel's text, if it has one.
func Retitle(text, title string) string {
	at := titleLine.FindStringSubmatchIndex(text)
	if at == nil {
		return text
	}
	return text[:at[2]] + runfile.Quote(title) + text[at[3]:]
}

// Reflow joins the lines of each paragraph, which were broken for an editor's width.
func Reflow(text string) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, p := range paragraphs {
		paragraphs[i] = strings.Join(strings.Fields(p), " ")
	}
	return strings.Join(paragraphs, "\n")
}

var stepNumber = regexp.MustCompile(`^step\[\d+\]`)

// Refill returns what to put into a panel's form to get a past run again. It
// reports false if the run's file says anything that the form cannot.
func Refill(p *panel.Panel, panelText, runFile string) (form prefs.Form, ok bool) {
	settings, err := Compare(panelText, runFile)
	if err != nil {
		return form, false
	}
	form.Values, err = p.Values(runFile)
	if err != nil {
		return form, false
	}
	form.Options = map[string]string{}
	beside := map[string]*string{
		"workdir": &form.Dir, "profile": &form.Profile, "strategy": &form.Strategy, "resources.gpu_memory": &form.GPUMemory,
	}
	// A step's number in its section need not be its number in the run.
	unnumbered := func(key string) string { return stepNumber.ReplaceAllString(key, "step") }
	inSections := map[Setting]bool{}
	for _, s := range settings {
		if parts := strings.SplitN(s.Key, ".", 3); len(parts) == 3 && (parts[0] == "when" || parts[0] == "unless") {
			inSections[Setting{Key: unnumbered(parts[2]), B: s.A}] = true
		}
	}
	byName := stepsByName(settings, func(s Setting) string { return s.B })
	for _, s := range settings {
		isField := slices.ContainsFunc(p.Fields, func(f panel.Field) bool {
			return strings.HasPrefix(byName.Replace(s.Key)+".", strings.Join(f.Path(), ".")+".")
		})
		_, isOption := OptionFor(s.Key)
		switch {
		case isField, inSections[Setting{Key: unnumbered(s.Key), B: s.B}]:
		case s.A == s.B, s.B == "", s.Key == "name", s.Key == "panel", s.Key == "version":
		case beside[s.Key] != nil:
			*beside[s.Key] = s.B
		case isOption:
			form.Options[s.Key] = s.B
		default:
			return form, false
		}
	}
	// The usual goal is left out, so that it cannot stay behind when the user names another metric.
	if runfile.HigherIsBetter(form.Options["tune.metric"]) == (form.Options["tune.goal"] == "max") {
		delete(form.Options, "tune.goal")
	}
	_, err = p.Source(form.Values, form.Dir)
	return form, err == nil
}
