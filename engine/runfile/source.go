// Package runfile reads run files and turns them into jobs. It finds every
// mistake that can be known before a task starts and names its line, and it
// hands each value to a program as the exact text that the user gave.
package runfile

import (
	"strconv"

	"drover/engine/timeouts"
)

// A Source is a run file and what the user laid over it.
type Source struct {
	// File names the text in errors, and the run by default.
	File string
	Text string
	// Dir is the absolute folder where relative paths start.
	Dir string
	// Set holds KEY=VALUE overrides, applied in order.
	Set []string
	// Timeouts override the file's [timeouts].
	Timeouts timeouts.Values
	// Env is the submitter's environment, as NAME=VALUE.
	Env []string
}

// An Error is a mistake in a run file, with the way out.
type Error struct {
	File string
	// Line counts from 1; zero when the mistake has no line.
	Line int
	// Key is the dotted key or the form field at fault, if one is.
	Key     string
	Message string
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Message
	case e.Line == 0:
		return e.File + ": " + e.Message
	default:
		return e.File + ":" + strconv.Itoa(e.Line) + ": " + e.Message
	}
}
