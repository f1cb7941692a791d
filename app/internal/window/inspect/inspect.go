// Package inspect lets a script read what the window shows, and how long its updates take.
// The script cannot act through this package: it clicks and types through the display, like a user.
package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Variable names the socket to answer on. Without the variable, the window opens no socket.
const Variable = "DROVER_WINDOW_SOCKET"

// AimTime is how long the window holds back updates after the pointer comes to a control, so that the control
// stays in place for the click. A script that times clicks must rest the pointer for longer than this.
const AimTime = 500 * time.Millisecond

// patience bounds one exchange.
const patience = 30 * time.Second

// A Role says what an item is.
type Role string

// The roles. A bar's value is its percentage, or empty while that is unknown.
const (
	Text    Role = "text"
	Button  Role = "button"
	Field   Role = "field"
	Bar     Role = "bar"
	Picture Role = "picture"
)

// An Item is one thing that can be seen.
type Item struct {
	Role  Role
	Name  string
	Value string `json:",omitempty"`
	// Bounds is in pixels from the window's corner.
	Bounds   image.Rectangle
	Disabled bool `json:",omitempty"`
	// Selected marks the current tab or row, a switch that is on, or the field in focus.
	Selected bool `json:",omitempty"`
	// Elided is set when the name did not fit.
	Elided bool `json:",omitempty"`
}

// A Screen is the window at one moment. While a dialog or menu is open, it holds only the items of that.
type Screen struct {
	Title string
	Items []Item
	// Menu is set while a menu is open. Otherwise Pointer is where the window last saw the pointer, in pixels.
	Menu    bool `json:",omitempty"`
	Pointer image.Point
	// Held is set while the pointer's main button is down, outside text fields.
	Held bool `json:",omitempty"`
	Timings
}

// Timings say how much the UI thread has done, and how fast.
type Timings struct {
	// Frames counts the repaints that changed more than a text field, and Clicks the clicks outside text fields.
	Frames, Clicks int
	// Answered is when the first repaint after the last click was done; zero until then.
	Answered time.Time `json:",omitzero"`
	// Updates and Draws hold the time that each update and each repaint took, since the last reading.
	Updates []Timing
	Draws   []time.Duration
}

// Listen opens the socket, for its owner alone.
func Listen(path string) (net.Listener, error) {
	l, err := net.Listen("unix", path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name a file that does not exist yet, or unset it", Variable, err)
	}
	if err := os.Chmod(path, 0o600); err != nil {
		l.Close()
		return nil, fmt.Errorf("%s: %w", Variable, err)
	}
	return l, nil
}

// Serve answers each connection with one screen in JSON, until ctx ends. Ask has the next screen sent to answer.
func Serve(ctx context.Context, l net.Listener, ask func(answer chan<- Screen)) {
	defer context.AfterFunc(ctx, func() { l.Close() })()
	answer := make(chan Screen, 1)
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		ask(answer)
		select {
		case screen := <-answer:
			_ = conn.SetDeadline(time.Now().Add(patience)) // the reader notices a failure
			_ = json.NewEncoder(conn).Encode(screen)
		case <-ctx.Done():
		}
		conn.Close()
	}
}

// Read asks the window that listens on path.
func Read(path string) (screen Screen, err error) {
	conn, err := net.Dial("unix", path)
	if err != nil {
		return screen, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return screen, err
	}
	err = json.NewDecoder(conn).Decode(&screen)
	return screen, err
}

// A Timing is how long something took.
type Timing struct {
	// Wall is the elapsed time, and Work the thread's CPU time.
	Wall, Work time.Duration
}

// Start begins a timing on a goroutine that is locked to its thread.
func Start() (stop func() Timing) {
	began, worked := time.Now(), threadTime()
	return func() Timing { return Timing{time.Since(began), threadTime() - worked} }
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // every Linux has this clock
	return time.Duration(now.Nano())
}
