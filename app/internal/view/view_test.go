package view

import (
	"context"
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/runfile"
)

// A shelf hands out its tasks two at a time, in the order given.
type shelf []api.Task

func (s shelf) Tasks(_ context.Context, q api.TaskQuery) (api.TaskPage, error) {
	return api.TaskPage{Total: len(s), Tasks: s[q.Offset:min(len(s), q.Offset+2)]}, nil
}

func TestExportedCellsStayText(t *testing.T) {
	labels := []string{"=1+1", "+SUM(A1)", "-2", "@cmd", "\t=1", "a,\"b\"\nc", "lr=0.1"}
	var tasks shelf
	for i, label := range labels {
		tasks = append(tasks, api.Task{Index: i, Label: label, Reason: label, Worker: label})
	}
	var out strings.Builder
	if err := ExportTasks(t.Context(), tasks, 1, &out); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil || len(rows) != len(labels)+1 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for i, want := range labels {
		if i < 5 {
			want = "'" + want
		}
		if row := rows[i+1]; row[1] != want || row[5] != want || row[10] != want {
			t.Errorf("%q became %q", labels[i], row)
		}
	}
}

func TestTimelineShowsGapsAndStragglers(t *testing.T) {
	start := time.Now()
	task := func(from, length int, gpus ...int) api.Task {
		return api.Task{State: api.Succeeded, Worker: "w", GPUs: gpus, Started: start.Add(time.Duration(from) * time.Second), Elapsed: api.Seconds(length)}
	}
	line, err := LoadTimeline(t.Context(), shelf{task(30, 10, 0), task(5, 10, 1), task(0, 10, 0), task(0, 40, 1), {State: api.Waiting}}, 1)
	if err != nil || line.Length != 40 || len(line.Lanes) != 3 {
		t.Fatalf("%+v, %v", line, err)
	}
	if lane := line.Lanes[0]; lane.Name != "w GPU 0" || lane.Busy != 0.5 || lane.Spans[0].Straggler {
		t.Errorf("the lane with a gap: %+v", lane)
	}
	if a, b := line.Lanes[1], line.Lanes[2]; a.Name != b.Name || !a.Spans[0].Straggler {
		t.Errorf("the shared GPU: %+v, %+v", a, b)
	}
}

func TestNewsComesOnce(t *testing.T) {
	run := func(id api.RunID, state api.State, failed int) api.Run {
		return api.Run{ID: id, Name: "r", State: state, Counts: api.Counts{Failed: failed}}
	}
	var n News
	for i, step := range []struct {
		runs []api.Run
		want []string
	}{
		{[]api.Run{run(3, api.Running, 0), run(2, api.Failed, 1)}, nil},
		{[]api.Run{run(3, api.Running, 1)}, []string{"A task of r #3 failed"}},
		{[]api.Run{run(3, api.Running, 2), run(1, api.Succeeded, 0)}, nil},
		{[]api.Run{run(4, api.Succeeded, 0), run(3, api.Failed, 2)}, []string{"r #4 succeeded", "r #3 failed"}},
		{[]api.Run{run(4, api.Succeeded, 0), run(3, api.Failed, 2)}, nil},
	} {
		var got []string
		for _, e := range n.Update(step.runs) {
			got = append(got, e.Title)
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}

func TestWords(t *testing.T) {
	live := func(total int, progress *float64) api.Run {
		return api.Run{Name: "a", State: api.Running, Counts: api.Counts{Total: total}, Progress: progress}
	}
	for _, c := range [][2]string{
		{Title([]api.Run{{State: api.Failed}}, "ws"), "drover on ws"},
		{Title([]api.Run{live(4, nil)}, ""), "a – drover"},
		{Title([]api.Run{live(1, new(1.0)), live(3, new(0.0))}, ""), "25% 2 runs – drover"},
		{Percent(new(0.999)), "99%"},
		{Percent(new(0.29)), "29%"},
		{Percent(nil), Unknown},
		{CloseCall(api.Timeout{Name: "stall", Closest: &api.CloseCall{Used: 250, Limit: 300}}), "longest silence 4m10s of 5m"},
		{Headroom(6 << 30), "7 GiB"},
		{CommandLine(api.Run{Output: "/a b/$(x)"}), "drover run '/a b/$(x)/run.toml'"},
		{Retitle("title = 'A' # why\nx = 1", `B "2"`), "title = " + runfile.Quote(`B "2"`) + " # why\nx = 1"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestCompareListsDifferencesFirst(t *testing.T) {
	got, err := Compare("a = 1\nz = [1, 2]\n[[merge]]\nop = 'max'", "a = 1\nz = [1]\n[env]\nX = 'y'")
	want := []Setting{{"env.X", "", "y"}, {"merge[1].op", "max", ""}, {"z", "1, 2", "1"}, {"a", "1", "1"}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestDroppedFilesBecomeExactlyThoseTasks(t *testing.T) {
	dir := t.TempDir()
	var paths []string
	for _, name := range []string{"a[1].mrc", "b,c {x}.mrc", "sub/d*.mrc", "a1.mrc", "sub/dd.mrc"} {
		paths = append(paths, filepath.Join(dir, name))
		if err := os.MkdirAll(filepath.Join(dir, "sub"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(paths[len(paths)-1], nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, dropped := range [][]string{paths[:1], paths[1:2], paths[:3]} {
		text := "command = 'true'\n[tasks]\nf = { glob = " + runfile.Quote(GlobOf(dropped)) + " }"
		job, err := runfile.Load(runfile.Source{Text: text, Dir: dir, Env: os.Environ()}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := job.Axes[0].Values; !slices.Equal(got, dropped) {
			t.Errorf("%q matches %q", GlobOf(dropped), got)
		}
	}
}

func TestTicksAreFewAndRound(t *testing.T) {
	if got := Ticks(0.3, 21, 5); !slices.Equal(got, []float64{5, 10, 15, 20}) {
		t.Errorf("got %v", got)
	}
	if got := TimeTicks(200, 4); !slices.Equal(got, []float64{0, 60, 120, 180}) {
		t.Errorf("got %v", got)
	}
	for _, ends := range [][2]float64{{1, 1}, {-math.MaxFloat64, math.MaxFloat64}, {1e300, math.Nextafter(1e300, 2e300)}} {
		if got := Ticks(ends[0], ends[1], 5); len(got) > 6 {
			t.Errorf("%v gives %d ticks", ends, len(got))
		}
	}
}
