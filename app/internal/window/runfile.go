package window

import (
	"context"
	"path/filepath"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/prefs"
	"drover/app/internal/window/kit"
	"drover/engine/api"
	"drover/engine/panel"
	"drover/engine/runfile"
)

// A runFile is the page on which a run file's text is changed and run.
type runFile struct {
	launcher
	title, file string
	text        kit.Input
}

func (s *shell) editRunFile(title string, source runfile.Source) {
	p := &runFile{launcher: s.newLauncher(prefs.Form{Dir: source.Dir}), title: title, file: source.File, text: kit.Input{Lines: true, Mono: true}}
	p.text.SetText(source.Text)
	p.insisted, p.folder.Help, p.output.Help, p.gpuMemory.Help = true, "", "", ""
	p.noProfile, s.page = "As the file says", p
}

func (s *shell) chooseRunFile() {
	s.browse(browsing{title: "Open a run file", kind: panel.File, from: s.dir, done: s.openFile})
}

// openFile shows a run file, or a panel to import.
func (s *shell) openFile(path string) {
	ask(s, func(context.Context) (runfile.Source, error) { return runfile.Read(path) }, func(source runfile.Source) {
		if p, err := panel.Parse(stem(path), source.Text); err == nil && len(p.Fields) > 0 {
			s.editPanel(p.Name, source.Text, true)
		} else {
			s.editRunFile(filepath.Base(path), source)
		}
	})
}

func stem(path string) string {
	name := filepath.Base(path)
	return name[:len(name)-len(filepath.Ext(name))]
}

func (p *runFile) draw(f *kit.Frame, r kit.Rect) {
	save := func() { p.exportText(view.Resolve(p.folder.text(), filepath.Base(p.file)), p.text.Text()) }
	f.OnKey(kit.Ctrl(fyne.KeyS), save)
	heading(f, &r, p.title, kit.Button{Label: "Save as…", Icon: theme.DocumentSaveIcon(), Do: save})
	source := runfile.Source{File: p.file, Text: p.text.Text()}
	fault := p.drawLauncher(f, r.CutRight(launcherWidth(r)), source, nil, func(err error) (string, bool) { return err.Error(), false })
	r.CutRight(gap)
	options := r.CutBottom(3*41 + 2)
	if fault != nil && fault.Line > 0 {
		row := r.CutBottom(kit.Control + kit.Gap)
		row.CutTop(kit.Gap)
		f.ButtonsLeft(&row, goToLine(&p.text, fault))
	}
	drawSource(f, r, "Run file", &p.text)
	options.CutTop(10)
	p.drawField(f, &options, p.folder, "", p.dir)
	p.drawOptions(f, &options, nil)
}

func goToLine(text *kit.Input, fault *runfile.Error) kit.Button {
	return kit.Button{Label: "Go to line " + view.Number(fault.Line), Do: func() { text.GoTo(fault.Line) }}
}

// sourceOf is a past run's file, which loads from any folder.
func (s *shell) sourceOf(report api.Report) runfile.Source {
	return runfile.Source{File: "run.toml", Text: report.RunFile, Dir: report.Dir, Env: s.env}
}

func (s *shell) runAgain(run api.Run) {
	ask(s, func(ctx context.Context) (api.Run, error) {
		report, err := s.Client.Report(ctx, run.ID)
		if err != nil {
			return api.Run{}, err
		}
		return s.Client.Submit(ctx, api.Submission{Source: s.sourceOf(report)})
	}, s.started)
}

// editAndRun opens a past run in its panel's form where that can say all that
// the run did, and otherwise as a run file.
func (s *shell) editAndRun(run api.Run) {
	ask(s, func(ctx context.Context) (api.Report, error) { return s.Client.Report(ctx, run.ID) }, func(report api.Report) {
		if p, _ := s.panel(run.Panel); p.parsed != nil && p.parsed.Runnable {
			if filled, ok := view.Refill(p.parsed, p.Text, report.RunFile); ok {
				s.forms[p.Name] = s.newForm(p.Name, filled)
				s.page = s.forms[p.Name]
				return
			}
		}
		s.editRunFile("Edit "+view.RunName(run), s.sourceOf(report))
	})
}
