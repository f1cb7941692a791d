package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/panel"
	"drover/engine/runfile"
)

// Files opens and saves files on the machine that shows the window.
type Files struct{ *App }

// field returns a field that, if it takes a path, has a browser that starts in dir.
func (f Files) field(def panel.Field, text string, dir *string) *Field {
	d := newField(def, text)
	// An attached master does not see this machine's files.
	d.Browse = view.If(d.isPath() && f.Attached == "", func() {
		b := &Browser{Title: d.Label, Kind: d.Kind, Place: f.locate(f.locate(f.dir, *dir), d.Text)}
		if d.Kind == panel.Glob && !d.empty() {
			b.Place, b.Name = view.PatternParts(f.locate(view.Exactly(f.locate(f.dir, *dir)), d.Text))
		} else if d.Kind != panel.Folder && !d.empty() {
			b.Name = filepath.Base(b.Place)
		}
		f.browse(b, func(p string) { d.Text = p })
	})
	return d
}

// locate is [view.Resolve] for a path that may start with a ~.
func (Files) locate(dir, path string) string {
	if path = strings.TrimSpace(path); strings.HasPrefix(path, "~") {
		return path
	}
	return view.Resolve(dir, path)
}

func (f Files) browse(b *Browser, done func(file string)) {
	b.App, b.done, b.Cursor = f.App, done, -1
	// The browser starts in the nearest folder that exists.
	start := b.Place
	async.Do(f.loop, local(list), start, func(l listing, _ error) {
		if b.Place == start {
			b.Place = l.Dir
		}
	})
	f.desktop.Browse(b)
}

func (f Files) pick(title string, done func(file string)) {
	f.browse(&Browser{Title: title, Kind: panel.File, Place: f.dir}, done)
}

// ChooseRunFile asks for a file to open.
func (f Files) ChooseRunFile() { f.pick("Open a run file", f.Open) }

// Open shows a run file, or the editor if the file is a panel.
func (f Files) Open(file string) {
	ask(f.App, local(runfile.Read), file, func(source runfile.Source) {
		if p, err := panel.Parse(stem(file), source.Text); err == nil && len(p.Fields) > 0 {
			f.Library.edit(p.Name, source.Text, true)
		} else {
			f.Page = newRunFile(f.App, filepath.Base(file), source)
		}
	})
}

func stem(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

type writer = func(ctx context.Context, w io.Writer) error

// export asks where to save a file, and has write fill it.
func (f Files) export(suggested string, write writer) {
	dir, name := filepath.Split(view.Resolve(f.dir, suggested))
	b := &Browser{Title: "Save " + name, Kind: panel.File, Place: dir, Name: name, saving: true}
	f.browse(b, func(file string) { f.save(file, os.O_EXCL, write) })
}

func (f Files) exportText(suggested, text string) {
	f.export(suggested, func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func (f Files) save(name string, flag int, write writer) {
	create := func(ctx context.Context, name string) (string, error) {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|flag, 0o666)
		if err != nil {
			return name, err
		}
		if err := errors.Join(write(ctx, file), file.Close()); err != nil {
			return name, fmt.Errorf("%s is incomplete: %w", name, err)
		}
		return name, nil
	}
	async.Do(f.loop, create, name, func(_ string, err error) {
		switch {
		case errors.Is(err, fs.ErrExist):
			replace := func() { f.save(name, os.O_TRUNC, write) }
			f.confirm("Replace "+filepath.Base(name)+"?", name+" exists already.", "Replace", replace)
		case err != nil:
			f.complain(err)
		default:
			f.say("Saved " + name)
		}
	})
}

// openFolder starts the desktop's file manager. If there is none, or the folder is on another host, it copies the path.
func (f Files) openFolder(dir string) {
	if f.Attached != "" {
		f.Copy(f.Attached+":"+dir, "the path: the folder is on "+f.Attached)
		return
	}
	ask(f.App, local(startFileManager), dir, func(started bool) {
		if !started {
			f.Copy(dir, "the path: no file manager was found")
		}
	})
}

func startFileManager(dir string) (started bool, err error) {
	if _, err := os.Stat(dir); err != nil {
		return false, err
	}
	// With some file managers, xdg-open runs for as long as they do.
	ended := make(chan error, 1)
	go func() { ended <- exec.Command("xdg-open", dir).Run() }()
	select {
	case err := <-ended:
		return err == nil, nil
	case <-time.After(time.Second):
		return true, nil
	}
}
