package model

import (
	"context"
	"slices"
	"testing"

	"drover/engine/api"
)

// hugeRun has a folder of tasks, which it refuses to list.
type hugeRun struct {
	Client
	t *testing.T
}

func (c hugeRun) ListFiles(ctx context.Context, p api.RunPath) ([]api.File, error) {
	switch p.Path {
	case ".":
		return []api.File{{Name: "tasks", Dir: true}}, nil
	case "tasks":
		c.t.Error("the folder of all tasks was listed")
	}
	return c.Client.ListFiles(ctx, p)
}

func TestTheTreeReachesAnyOfManyTasks(t *testing.T) {
	withModels(t, func(b *harness) {
		b.master.files = map[string]string{"tasks/98765/fit.txt": ""}
		r := &b.open(api.Run{}, api.Task{State: api.Succeeded}).Results
		b.Client = hugeRun{b.Client, t}
		load := func() {
			r.Run.Counts.Total = 100_000
			r.Load()
		}
		for _, name := range []string{"90000 to 99999", "98700 to 98799", "98765", "fit.txt"} {
			b.settle(load)
			at := slices.IndexFunc(r.Tree.Rows, func(row Branch) bool { return row.Name == name })
			if at < 0 || len(r.Tree.Rows) > 500 {
				t.Fatalf("%s is row %d of %d", name, at, len(r.Tree.Rows))
			}
			r.Tree.Tap(r.Tree.Rows[at])
		}
		b.settle(load)
		b.want(r.Shown.Path, "tasks/98765/fit.txt")
		b.want(r.Task.Index, 98765)
	})
}
