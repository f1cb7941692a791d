package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/assets"
	"drover/engine/api"
	"drover/engine/gputest"
	"drover/engine/panel"
)

// A panelPlan says how to run a bundled panel with each field at its default and
// changed. Values are written as for --set.
type panelPlan struct {
	// prepare installs the program and writes its inputs.
	prepare func(*testing.T, *rig.Rig)
	// required fills in the fields that have no default, and quick makes the run short.
	required, quick []string
	// defaults is a pattern that the evidence of a run with no other values must match.
	defaults string
	// slow is for defaults that take minutes. Such a run is cancelled once it shows progress.
	slow bool
	// results are the files that each run leaves, and evidence those that tell what its
	// program was given. Both are patterns in the output folder, where N is each task's index.
	results, evidence []string
	changes           map[string]change
}

// A change gives one field another value than the quick run has.
type change struct {
	value string
	// shows is a pattern that the evidence matches with the change, and not without it.
	// If it is empty, the plane merged/mip.mrc must come out different.
	shows string
	// with holds other values that the change needs.
	with []string
	// fails is for a change whose effect is a failure or a rejection.
	fails bool
	// within is the folder that has the results, if the change moves them out of the output folder itself.
	within string
}

func TestEveryFieldOfEveryPanel(t *testing.T) {
	t.Parallel()
	store := panel.NewStore(t.TempDir(), assets.Panels())
	for _, name := range store.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, _ := store.Text(name)
			bundled, err := panel.Parse(name, text)
			if err != nil {
				t.Fatal(err)
			}
			plan, planned := panelPlans()[name]
			if !planned {
				t.Fatal("the panel has no plan: add one to fields_plans_test.go")
			}
			for _, field := range bundled.Fields {
				if plan.changes[field.Name].value == "" {
					t.Fatalf("the field %s has no change: add one to fields_plans_test.go", field.Name)
				}
			}
			r := rig.New(t)
			// Card 0 is too small for a task that declares 6 GiB.
			r.GPUs(gputest.Card{Memory: 4 << 30}, gputest.Card{Memory: 24 << 30})
			plan.prepare(t, r)
			r.Serve()
			plan.try(t, r, bundled)
		})
	}
}

func (p panelPlan) try(t *testing.T, r *rig.Rig, bundled *panel.Panel) {
	subtest := func(name string, test func(*rig.Rig)) {
		t.Run(name, func(t *testing.T) {
			own := r.With()
			own.TB = t
			test(own)
		})
	}
	start := func(r *rig.Rig, values ...[]string) rig.Run {
		args := []string{"run", "--detach", "--panel", bundled.Name}
		for _, value := range slices.Concat(p.required, slices.Concat(values...)) {
			args = append(args, "--set", value)
		}
		return rig.JSON[rig.Run](r, args...)
	}
	subtest("defaults", func(r *rig.Rig) {
		run := p.followDefaults(r, start(r))
		if evidence := p.gather(r, run); !shows(evidence, p.defaults) {
			r.Errorf("want %s in:\n%.3000s", p.defaults, evidence)
		}
	})
	quick := r.Wait(start(r, p.quick))
	p.wantResults(r, quick)
	for _, field := range bundled.Fields {
		c := p.changes[field.Name]
		subtest(field.Name, func(r *rig.Rig) {
			run := r.Wait(start(r, p.quick, c.with, []string{field.Name + "=" + c.value}))
			if !c.fails {
				moved := run
				moved.Output = filepath.Join(run.Output, c.within)
				p.wantResults(r, moved)
			}
			switch evidence := p.gather(r, run); {
			case c.shows == "":
				if slices.Equal(loadPlane(r, run.Output+"/merged/mip.mrc"), loadPlane(r, quick.Output+"/merged/mip.mrc")) {
					r.Error("the result is the same as without the change")
				}
			case !shows(evidence, c.shows):
				r.Errorf("want %s in:\n%.3000s", c.shows, evidence)
			case shows(p.gather(r, quick), c.shows):
				r.Errorf("%s shows without the change too", c.shows)
			}
		})
	}
}

func shows(evidence, pattern string) bool {
	return regexp.MustCompile("(?s)" + pattern).MatchString(evidence)
}

func (p panelPlan) followDefaults(r *rig.Rig, run rig.Run) rig.Run {
	if !p.slow {
		run = r.Wait(run)
		p.wantResults(r, run)
		return run
	}
	run = r.Await(run, "it shows progress", func(run rig.Run) bool {
		return run.Progress != nil && *run.Progress > 0 && shows(p.gather(r, run), p.defaults)
	})
	r.OK("cancel", run.Arg())
	run = r.Wait(run)
	if run.Counts.Failed > 0 || run.Counts.Warned > 0 || run.Warning != "" {
		r.Errorf("%+v", run)
	}
	return run
}

// inOutput expands patterns of a plan into a pattern for each task.
func inOutput(run rig.Run, patterns []string) (expanded []string) {
	for _, pattern := range patterns {
		for _, task := range run.Tasks {
			expanded = append(expanded, filepath.Join(run.Output, strings.Replace(pattern, "tasks/N", task.Dir(), 1)))
		}
	}
	return slices.Compact(expanded)
}

func (p panelPlan) wantResults(r *rig.Rig, run rig.Run) {
	r.Helper()
	wantHealthy(r, run)
	for _, pattern := range inOutput(run, p.results) {
		if paths, _ := filepath.Glob(pattern); len(paths) == 0 || r.Read(paths[0]) == "" {
			r.Errorf("%s is missing or empty", pattern)
		}
	}
}

// gather returns the evidence of a run: how its tasks ran, what they printed, and the plan's files.
func (p panelPlan) gather(r *rig.Rig, run rig.Run) string {
	var cards [][]int
	var details string
	for _, task := range run.Tasks {
		cards = append(cards, task.GPUs)
		stdout := r.Stdout(run, task.Index)
		if task.Step != "" {
			stdout = r.Read(filepath.Join(run.Output, "steps", task.Step, fmt.Sprint(task.Index), api.StdoutLog))
		}
		details += fmt.Sprintf("%s after %d attempts %s\n%s", task.State, task.Attempts, task.Reason, stdout)
	}
	for _, pattern := range inOutput(run, p.evidence) {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			details += r.Read(path)
		}
	}
	return fmt.Sprintf("<%d tasks> on cards %v\n%s", len(run.Tasks), cards, details)
}
