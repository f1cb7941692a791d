package kit

import (
	"sync/atomic"
	"time"

	"fyne.io/fyne/v2"
)

// Fyne looks for events 60 times a second, which takes 2% of a core, and has no setting for that. So when the user
// has done nothing for restAfter, each of its turns waits for restFor. The first event after that is late by as much.
const (
	restAfter = 3 * time.Second
	restFor   = 100 * time.Millisecond
)

// A rest slows Fyne's loop while nothing happens.
type rest struct {
	stirred time.Time
	// queued counts the functions that wait for the UI thread, and wake ends a rest for them.
	queued atomic.Int32
	wake   chan struct{}
	// ran is set when such a function may have left something to paint.
	ran bool
}

// start uses an animation, since that is how Fyne offers to run a function once in each turn.
func (r *rest) start(busy func() bool) {
	r.wake = make(chan struct{}, 1)
	r.stir()
	turns := fyne.NewAnimation(time.Hour, func(float32) {
		if !r.ran && r.queued.Load() == 0 && time.Since(r.stirred) > restAfter && !busy() {
			select {
			case <-r.wake:
			case <-time.After(restFor):
			}
		}
		r.ran = false
	})
	turns.RepeatCount = fyne.AnimationRepeatForever
	turns.Start()
}

// stir notes that the user is at work.
func (r *rest) stir() { r.stirred = time.Now() }

// Do queues a function for the UI thread, from any goroutine, and ends that thread's rest.
func (s *Stage) Do(do func()) {
	r := &s.rest
	r.queued.Add(1)
	select {
	case r.wake <- struct{}{}:
	default:
	}
	fyne.Do(func() {
		r.queued.Add(-1)
		r.ran = true
		do()
	})
}
