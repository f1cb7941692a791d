package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"drover/engine/api"
)

// codeThatRan is empty if nothing is known of it.
func codeThatRan(r api.Report) string {
	t := newTable("CODE", "VERSION", "")
	for _, c := range r.Code.Checkouts {
		state := ""
		if len(c.Changed) > 0 {
			const named = 3
			state = "uncommitted: " + strings.Join(c.Changed[:min(len(c.Changed), named)], ", ")
			if len(c.Changed) > named {
				state += ", ..."
			}
		}
		if c.Diff != "" {
			state += " (see " + filepath.Join(r.Output, c.Diff) + ")"
		}
		t.row(c.Dir, fmt.Sprintf("commit %.12s", c.Commit), cmp.Or(joinParts(state, c.Note), "no uncommitted changes"))
	}
	for _, s := range r.Code.Scripts {
		t.row(s.Path, fmt.Sprintf("sha256 %.12s", s.SHA256), "tasks: "+cmp.Or(s.Tasks, "none"))
	}
	for _, version := range r.Code.Drivers {
		t.row("NVIDIA driver", version, "")
	}
	if len(r.Code.Checkouts)+len(r.Code.Scripts)+len(r.Code.Drivers) == 0 {
		return ""
	}
	return "\n" + t.flush()
}
