// Drover runs a program once per input on every GPU it can reach, from a window
// or from the command line. README.md says how to start.
package main

import (
	_ "embed"
	"os"

	"drover/app"
)

//go:embed FyneApp.toml
var metadata string

func main() { os.Exit(app.Main(metadata, os.Args[1:])) }
