package model

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"drover/app/internal/view"
	"drover/engine/api"
)

// WebPage offers the run as a web page. The one in its folder stays fresh, and a saved one can be sent to someone.
func (v *OpenRun) WebPage() []view.Action {
	pager, can := v.Client.(api.Pager)
	if !can || v.Run.Foreground {
		return nil
	}
	id, file := v.Run.ID, filepath.Join(v.Run.Output, "report.html")
	save := view.Action{Label: "Save as a web page…", Do: func() {
		v.Files.export(fmt.Sprintf("run-%d.html", id), func(ctx context.Context, w io.Writer) error {
			page, err := pager.Page(ctx, id)
			if err == nil {
				_, err = w.Write(page)
			}
			return err
		})
	}}
	if v.Attached != "" {
		return []view.Action{save}
	}
	return []view.Action{save, {Label: "Open in the browser", Tip: file, Do: func() {
		ask(v.App, local(startFileManager), file, func(started bool) {
			if !started {
				v.Copy(file, "the path: no browser was found")
			}
		})
	}}}
}
