package model

import (
	"slices"
	"time"

	"drover/app/internal/view"
	"drover/engine/api"
)

const (
	toastLasts  = 4 * time.Second
	maxWarnings = 20
)

// A Mark picks an icon and a colour. It is one of the constants below, or an [api.State].
type Mark string

// The marks that are used for more than states.
const (
	Good  = Mark(api.Succeeded)
	Bad   = Mark(api.Failed)
	Doubt = Mark("doubt")
	Info  = Mark("info")
)

// Outcome is the mark of a run or a task. A success with a warning never looks like a plain one.
func Outcome(state api.State, warned bool) Mark {
	if warned && state == api.Succeeded {
		return Doubt
	}
	return Mark(state)
}

// A Notice is a message in a tinted strip. One with no text is not shown.
type Notice struct {
	Mark    Mark
	Text    string
	Actions []view.Action
}

func notice(mark Mark, text string, actions ...view.Action) Notice {
	return Notice{mark, text, actions}
}

// Messages are shown on every page. Warnings stay until they are dismissed, and a toast goes by itself.
type Messages struct {
	warnings   []string
	toast      string
	toastUntil time.Time
	// accepted holds the limits that the user has chosen to keep, although they may end tasks.
	accepted map[limit]bool
}

func (m *Messages) say(text string) { m.toast, m.toastUntil = text, time.Now().Add(toastLasts) }

func (m *Messages) warn(text string) {
	if !slices.Contains(m.warnings, text) {
		m.warnings = append(m.warnings[max(0, len(m.warnings)-maxWarnings+1):], text)
	}
}

// Toast is the short message to show now, if any.
func (m *Messages) Toast() string {
	if time.Now().After(m.toastUntil) {
		return ""
	}
	return m.toast
}

// Notices returns what to show above the page: the master's silence, a timeout in sight, and the oldest warning.
func (a *App) Notices() (notices []Notice) {
	if a.Trouble != "" {
		const advice = "This is the last that it said; running tasks go on, and drover keeps trying."
		notices = append(notices, notice(Bad, "drover's background service does not answer: "+a.Trouble+". "+advice))
	}
	if deadline := a.deadline(); deadline.Text != "" {
		notices = append(notices, deadline)
	}
	if len(a.warnings) > 0 {
		dismiss := view.Action{Label: "Dismiss", Kind: view.Quiet}
		dismiss.Do = func() { a.warnings = a.warnings[min(1, len(a.warnings)):] }
		if more := len(a.warnings) - 1; more > 0 {
			dismiss.Label = "Next (" + view.Number(more) + " more)"
		}
		notices = append(notices, notice(Doubt, a.warnings[0], dismiss))
	}
	return notices
}
