package view

import (
	"maps"
	"os"
	"testing"

	"drover/assets"
	"drover/engine/panel"
	"drover/engine/runfile"
)

func TestAPastRunFillsItsFormUnlessItSaysMore(t *testing.T) {
	store, dir := panel.NewStore(t.TempDir(), assets.Panels()), t.TempDir()
	for name, text := range map[string]string{"a.tpr": "", "images.csv": "file,defocus1,defocus2,angle\na.tpr,1,1,1\n"} {
		if err := os.WriteFile(dir+"/"+name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name, typed := range map[string]map[string]string{
		"command":       {"command": "echo {{value}}", "value": "a, b", "gpu_memory": "6 GiB", "then_each": "a", "at_end": "b"},
		"gromacs":       {"temperature": "290, 310", "steps": "7"},
		"pytorch":       {"script": "/dev/null", "options": "--wd {0,0.1}", "start_in": "script folder", "gpus_per_training": "2"},
		"gromacs-md":    {"tpr": dir + "/*.tpr", "ns": "5"},
		"cistem-search": {"images": dir + "/images.csv", "template": "/dev/null", "slices": "3"},
		"relion-preprocess": {
			"movie": dir + "/*.tif", "watch": "2h", "pixel_size": "1", "dose": "1", "keep_motion": "motion < 9", "threads": "2",
		},
	} {
		text, _ := store.Text(name)
		p, err := panel.Parse(name, text)
		if err != nil {
			t.Fatal(err)
		}
		for extra, fits := range map[string]bool{"timeouts.stall=3s": true, "env.A=b": false} {
			source, _ := p.Source(typed, dir)
			source.Set, source.Env, source.Remote = append(source.Set, extra, "strategy=even", `exclude_gpus=["0", "3"]`), os.Environ(), true
			job, err := runfile.Load(source, store)
			if err != nil {
				t.Fatal(err)
			}
			form, ok := Refill(p, text, job.Text)
			maps.DeleteFunc(form.Values, func(key, _ string) bool { return typed[key] == "" })
			if ok != fits || ok && (!maps.Equal(form.Values, typed) || form.Dir != dir || form.Options["exclude_gpus"] != "0, 3" || form.Strategy != "even") {
				t.Errorf("%s with %s: %+v, %v", name, extra, form, ok)
			}
		}
	}
}

func TestARunThatWasTunedStillFillsItsForm(t *testing.T) {
	store, dir := panel.NewStore(t.TempDir(), assets.Panels()), t.TempDir()
	text, _ := store.Text("pytorch")
	p, err := panel.Parse("pytorch", text)
	if err != nil {
		t.Fatal(err)
	}
	load := func(values map[string]string, set []string) *runfile.Job {
		source, _ := p.Source(values, dir)
		source.Set, source.Env, source.Remote = append(source.Set, set...), os.Environ(), true
		job, err := runfile.Load(source, store)
		if err != nil {
			t.Fatal(err)
		}
		return job
	}
	for _, goal := range []string{"min", "max"} {
		job := load(map[string]string{"script": "/dev/null"}, []string{
			"tune.metric=loss", "tune.goal=" + goal, "tune.stop_early=true", "priority=5", "retries=2", "timeouts.stall=3s",
			"resources.per_gpu=2", "resources.pin=true",
		})
		form, ok := Refill(p, text, job.Text)
		if _, shown := form.Options["tune.goal"]; !ok || shown != (goal == "max") {
			t.Fatalf("%s: %+v, %v", goal, form, ok)
		}
		var set []string
		for key, value := range form.Options {
			option, _ := OptionFor(key)
			set = append(set, Assignment(option, value))
		}
		again := load(form.Values, set)
		if again.Tune != job.Tune || again.Priority != 5 || !maps.Equal(again.Timeouts, job.Timeouts) || !again.StartsLike(job) {
			t.Errorf("the form makes\n%s\nof\n%s", again.Text, job.Text)
		}
	}
}
