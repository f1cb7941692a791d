package window

import (
	"context"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/prefs"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// leaveWithin bounds the wait for work that a dead disk or master holds up.
const leaveWithin = 2 * time.Second

// Memory is what the window keeps from one start to the next.
type memory struct {
	prefs prefs.Prefs
	// forgetful is set when the stored file could not be read, and so must stay as it is.
	forgetful bool
	// saves numbers the snapshots, so that a slow older one never replaces a newer.
	saves  int
	saving sync.Mutex
	saved  int
}

// snapshot returns a function that stores what is to be remembered now, from any goroutine.
func (s *shell) snapshot() func() error {
	for name, f := range s.forms {
		s.prefs.Forms[name] = f.remembered()
	}
	s.saves++
	p, number := s.prefs, s.saves
	p.Forms = maps.Clone(p.Forms)
	return func() error {
		s.saving.Lock()
		defer s.saving.Unlock()
		if s.forgetful || number < s.saved {
			return nil
		}
		s.saved = number
		return p.Save(prefs.Path(s.Home.Config))
	}
}

func (s *shell) remember() {
	save := s.snapshot()
	s.loop.Go(func(context.Context) {
		if err := save(); err != nil {
			s.loop.Deliver(true, func() { s.warn("The window cannot remember its forms: " + err.Error()) })
		}
	})
}

// leave runs once the window has closed.
func (s *shell) leave() {
	if err := s.snapshot()(); err != nil {
		fmt.Fprintln(os.Stderr, "drover: the window's size and forms were not saved:", err)
	}
	done := make(chan struct{})
	go func() { s.loop.Wait(); close(done) }()
	select {
	case <-done:
	case <-time.After(leaveWithin):
	}
}

func (s *shell) askToClose() {
	live := view.Live(s.overview.Runs)
	if len(live) == 0 {
		s.window.Close()
		return
	}
	if s.closing {
		return
	}
	s.closing = true
	s.stage.Dialog("Close the window?", 500, func(f *kit.Frame, col *kit.Rect, dismiss func()) {
		back := func() { s.closing = false; dismiss() }
		f.OnKey(kit.Escape(), back)
		f.Paragraph(col, "Still under way: "+view.Count(len(live), "run")+". They can go on in the background, and will be here when you open drover again.", f.Body(), 4)
		f.DialogButtons(col, back,
			kit.Button{Label: "Stop and close", Kind: kit.Danger, Do: s.stopAndClose},
			kit.Button{Label: "Keep running", Kind: kit.Primary, Do: s.window.Close})
	})
}

func (s *shell) stopAndClose() {
	live := view.Live(s.overview.Runs)
	s.say("Stopping " + view.Count(len(live), "run") + "…")
	s.tell(func(ctx context.Context) error {
		for _, run := range live {
			if _, err := s.Client.Control(ctx, api.Control{Run: run.ID, Action: api.Cancel}); err != nil {
				// It may have ended by itself meanwhile.
				if now, _ := s.Client.Run(ctx, run.ID); !now.State.Ended() {
					return err
				}
			}
		}
		return nil
	}, s.window.Close)
}
