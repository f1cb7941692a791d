// Package app puts drover together: the command line, the window, and the
// client that both use.
package app

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"drover/app/internal/cli"
	"drover/app/internal/doctor"
	"drover/app/internal/doctor/cuda"
	"drover/app/internal/match"
	_ "drover/app/internal/quiet" // before Fyne starts
	"drover/app/internal/window"
	"drover/assets"
	"drover/engine/client"
	"drover/engine/daemon"
	"drover/engine/home"
)

// details is the part of FyneApp.toml that the program needs.
type details struct{ ID, Version string }

// Main runs drover and returns its exit status. It must be called from the
// main goroutine, with the text of FyneApp.toml.
func Main(metadata string, args []string) int {
	if slices.Equal(args, []string{"internal", "cuda"}) {
		return cuda.Main()
	}
	if len(args) > 0 && args[0] == "internal" {
		return daemon.Internal(args[1:])
	}
	var file struct{ Details details }
	if err := toml.Unmarshal([]byte(metadata), &file); err != nil {
		fmt.Fprintln(os.Stderr, "drover: FyneApp.toml:", err)
		return 1
	}
	return cli.Main(cli.Program{Version: file.Details.Version, Connect: connect, Window: file.Details.show}, args)
}

func connect(h home.Home, host string) cli.Session {
	return client.Open(client.Options{Home: h, Bundled: assets.Panels(), Host: host})
}

func (d details) show(ctx context.Context, c cli.Session, h home.Home, host, file string) error {
	return window.Run(ctx, window.Options{
		Client: c, Home: h, ID: d.ID, Version: d.Version, File: file, Attached: host, Example: match.Example,
		ReviewExample: match.ReviewExample,
		Doctor:        func(ctx context.Context) []doctor.Finding { return doctor.Check(ctx, h, c) },
	})
}
