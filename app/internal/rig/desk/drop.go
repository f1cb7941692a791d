package desk

import (
	_ "embed" // for the source of the program that drops
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"drover/app/internal/rig"
	"drover/app/internal/window/inspect"
)

//go:embed xdnd/drop.c
var dropSource string

// Drop drags files onto an item, as a file manager does.
func (w *Window) Drop(item inspect.Item, paths ...string) {
	w.Helper()
	rig.Need(w, "gcc")
	program := filepath.Join(w.TempDir(), "drop")
	w.Tool("gcc", "-o", program, w.Write(program+".c", dropSource), "-lX11")
	var list strings.Builder
	for _, path := range paths {
		list.WriteString((&url.URL{Scheme: "file", Path: path}).String() + "\r\n")
	}
	at := Middle(item)
	w.Tool(program, w.id, strconv.Itoa(at.X), strconv.Itoa(at.Y), list.String())
}
