// Package window paints drover's window. Each view is a file here that draws a type of package model.
// The UI thread only paints: calls to the master and file access happen on other goroutines.
package window

import (
	"context"
	"fmt"
	"os"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/app"

	"drover/app/internal/display"
	"drover/app/internal/view/model"
	"drover/app/internal/window/inspect"
	"drover/app/internal/window/kit"
	"drover/assets"
)

// Options is what the window needs from the rest of the program.
type Options = model.Options

// leaveWithin bounds the wait, after closing, for work that a dead disk or master holds up.
const leaveWithin = 2 * time.Second

// Run shows the window until the user closes it or ctx ends. It must be called
// from the main goroutine. Where no window can open, it returns a [*display.Error].
func Run(ctx context.Context, o Options) error {
	if _, err := display.Check(); err != nil {
		return err
	}
	app.SetMetadata(fyne.AppMetadata{
		ID: o.ID, Name: "drover", Version: o.Version, Build: 1,
		Icon:       fyne.NewStaticResource("icon.png", assets.Icon()),
		Migrations: map[string]bool{"fyneDo": true},
	})
	toolkit := app.NewWithID(o.ID)
	dropStopHook(toolkit)
	fyne.SetCurrentApp(kit.Still(toolkit))
	defer context.AfterFunc(ctx, func() { fyne.Do(toolkit.Driver().Quit) })()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	window := toolkit.NewWindow("drover")
	// Once its loop has ended, Fyne would run queued functions on any thread.
	window.SetOnClosed(cancel)
	stage, err := kit.NewStage(ctx, window)
	if err != nil {
		return err
	}
	if err := answerScripts(stage); err != nil {
		return err
	}
	a := model.New(o, &shell{Stage: stage, window: window}, stage.Loop)
	stage.SetTheme(a.Prefs.Theme)
	window.SetMaster()
	window.SetCloseIntercept(a.Runs.AskToClose)
	window.Resize(fyne.NewSize(a.Prefs.Width, a.Prefs.Height))
	stage.Show(func(f *Frame, r Rect) { drawWindow(f, r, a) })
	window.Show()
	a.Start()
	toolkit.Run()

	cancel()
	save := a.Snapshot()
	if err := save(); err != nil {
		fmt.Fprintln(os.Stderr, "drover: the window's size and forms were not saved:", err)
	}
	stage.Loop.Wait(leaveWithin)
	return nil
}

// dropStopHook keeps Fyne from saving its preferences, which drover does not use. Fyne 2.7 queues that work while it
// closes its queue. If the work arrives between the two, it is never done, and Run waits for it for ever.
func dropStopHook(toolkit fyne.App) {
	if hooks, has := toolkit.Lifecycle().(interface{ SetOnStoppedHookExecuted(func()) }); has {
		hooks.SetOnStoppedHookExecuted(nil)
	}
}

// answerScripts opens the socket on which a script reads the window, if one is asked for.
func answerScripts(stage *kit.Stage) error {
	socket := os.Getenv(inspect.Variable)
	if socket == "" {
		return nil
	}
	listener, err := inspect.Listen(socket)
	if err != nil {
		return err
	}
	// Reading must not cause an update, so it goes around the loop.
	ask := func(answer chan<- inspect.Screen) { stage.Do(func() { answer <- stage.Screen() }) }
	stage.Loop.Go(func(ctx context.Context) { inspect.Serve(ctx, listener, ask) })
	return nil
}
