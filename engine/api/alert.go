package api

import (
	"context"
	"time"
)

// An AlertKind is a reason to get the user's attention. It is the DROVER_EVENT of the notify command.
type AlertKind string

// The kinds. A run's end and its first failure need no alert, since its state shows them.
const (
	// AlertTimeout says that a task is on course to be ended by a timeout.
	AlertTimeout AlertKind = "timeout"
	// AlertPaused says that a run has paused by itself.
	AlertPaused AlertKind = "paused"
	// AlertBadCard says that a GPU was set aside, and AlertFreeCard that other people's programs have left one.
	AlertBadCard  AlertKind = "bad-gpu"
	AlertFreeCard AlertKind = "free-gpu"
)

// An Alert is news for a user who is not looking.
type Alert struct {
	Time time.Time
	Kind AlertKind
	// Run is zero for news of a GPU.
	Run  RunID
	Text string
}

// A Pager is a [Client] that can show a run as a web page.
type Pager interface {
	// Page returns one HTML file that needs no other.
	Page(ctx context.Context, id RunID) ([]byte, error)
}
