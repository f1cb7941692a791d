package view

import (
	"path"
	"testing"
	"time"

	"drover/engine/api"
)

func TestNamesShowWhatDiffers(t *testing.T) {
	type values = map[string]string
	file := func(p string) api.Task { return api.Task{Label: path.Base(p), Values: values{"file": p}} }
	row := func(d string) api.Task {
		return api.Task{Label: "s=x,y,z", Values: values{"s.a": "x", "s.b": "y", "s.c": "z", "s.dose": d}}
	}
	sweep := func(seed, lr string) api.Task {
		return api.Task{Label: "batch=64 seed=" + seed + " lr=" + lr, Values: values{"batch": "64", "seed": seed, "lr": lr}}
	}
	slice := func(image, first, last string) api.Task {
		return api.Task{
			Label:  "images=" + image + ",3000 " + first + ".." + last,
			Values: values{"images.file": image, "images.defocus": "3000", "position.first": first, "position.last": last},
		}
	}
	for _, c := range []struct {
		other, task api.Task
		name, brief string
	}{
		{sweep("1", "0.1"), sweep("2", "1e-3"), "seed=2 lr=1e-3", "seed=2 lr=1e-3"},
		{slice("in/a.mrc", "0", "12"), slice("in/b.mrc", "13", "25"), "file=b.mrc 13..25", "file=b.mrc 13..25"},
		{row("1"), row("2"), "dose=2", "dose=2"},
		{file("/in/FoilHole_001_fractions.tif"), file("/in/FoilHole_002_fractions.tif"), "FoilHole_002_fractions.tif", "…002…"},
		{file("/in/Hole_01_Data_2214_frames.tif"), file("/in/Hole_02_Data_2215_frames.mrc"), "Hole_02_Data_2215_frames.mrc", "…02…2215…mrc"},
		{file("/in/sample_b.tif"), file("/in/sample_b_redone.tif"), "sample_b_redone.tif", "…redone.tif"},
		{file("/in/day1/m.tif"), file("/in/day2/m.tif"), "day2/m.tif", "day2…"},
		{file("/in/a.tif"), file("/in/a.tif"), "a.tif", "a.tif"},
	} {
		var n Names
		n.Learn(c.other)
		if name, brief := n.Of(c.task); name != c.name || brief != c.brief {
			t.Errorf("got %q and %q, want %q and %q", name, brief, c.name, c.brief)
		}
	}
}

func TestASentenceLeavesAFileNameAlone(t *testing.T) {
	for text, want := range map[string]string{"train.py changed": "train.py changed.", "no output": "No output."} {
		if got := Sentence(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyAHigherLimitIsSuggested(t *testing.T) {
	for value, want := range map[api.Seconds]time.Duration{0: 0, 30: 0, 6: 10 * time.Second} {
		if got := Suggestion(api.Timeout{Value: value, Closest: &api.CloseCall{Used: 5, Suggested: 10}}); got != want {
			t.Errorf("for %v s: got %v, want %v", value, got, want)
		}
	}
}

func TestADayHasMeansOfUseAndPeaksOfMemory(t *testing.T) {
	end := time.Now()
	sample := func(ago time.Duration, use int, memory int64) api.GPUSample {
		return api.GPUSample{Time: end.Add(-ago), Utilization: &use, MemoryUsed: &memory}
	}
	d := DayOf(api.GPUHistory{MemoryTotal: new(int64(200)), Samples: []api.GPUSample{
		sample(25*time.Hour, 100, 200), sample(2*time.Minute, 20, 100), sample(time.Minute, 60, 50),
	}}, end)
	if last := dayColumns - 1; d.Utilization[last] != 40 || d.Memory[last] != 50 || d.Memory[:1] != noReading {
		t.Errorf("%+q", d)
	}
}
