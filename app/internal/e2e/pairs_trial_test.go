package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
)

// A trial is one generated run file, with its inputs and what must come of it.
// Each task adds a line with its inputs to the file "seen", and writes a result.
type trial struct {
	*rig.Rig
	combination
	random  *rand.Rand
	hasGPUs bool

	// keys holds the run file: TOML values by their dotted keys.
	keys map[string]string
	// inputs holds, by the shell text that gives it, the values of each thing that varies.
	inputs map[string][]string
	// script runs before a task notes its inputs, and writes runs after it, once for each task.
	script, writes []string
	// checks run after a success, each under a name so that two variants can share one.
	checks map[string]func(rig.Run)
	// change, if set, is made while the first tasks wait. restarts says that it may cost them an attempt.
	change   func(rig.Run)
	restarts bool
}

const (
	resultFile   = "{{out}}/result-{{index}}"
	progressFile = "{{out}}/steps-{{index}}"
	// fileInput and itemInput are the inputs of a glob and of a split.
	fileInput, itemInput = "{{file.name}}", "$item"
)

func newTrial(t *testing.T, shard *rig.Rig, c combination, hasGPUs bool) *trial {
	r := shard.With()
	dir, err := os.MkdirTemp(shard.Dir, "trial")
	if err != nil {
		t.Fatal(err)
	}
	r.TB, r.Dir = t, dir
	return &trial{
		Rig: r, combination: c, random: seeded(c.name()), hasGPUs: hasGPUs,
		keys: map[string]string{}, inputs: map[string][]string{}, checks: map[string]func(rig.Run){},
	}
}

func (t *trial) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return t.keys[key] != "" })
}

// need sets a key that another one cannot do without, unless it is set.
func (t *trial) need(key, value string) {
	if !t.has(key) {
		t.keys[key] = value
	}
}

// changes runs a command that changes the run, and must be refused if that is given. It reports whether it was made.
func (t *trial) changes(refused bool, args ...string) bool {
	if result := t.Do(args...); (result.Code == 2) != refused || result.Code == 1 {
		t.Fatal(result)
	}
	return !refused
}

// words returns two or three different words, in order.
func (t *trial) words(prefix string) (words []string) {
	count := 2 + t.random.IntN(2)
	if t.has("resources.pin") {
		count = 2 // a gang of all tasks must fit on two cores
	}
	for i := range count {
		words = append(words, fmt.Sprint(prefix, i, []string{"", " b", "é", "-x"}[t.random.IntN(4)]))
	}
	return words
}

// prints has each task print some shell text, which must come out as want.
func (t *trial) prints(text, want string) {
	t.script = append(t.script, `echo "<`+text+`>"`)
	t.eachTask(text, func(run rig.Run, task api.Task) bool {
		return strings.Contains(t.Stdout(run, task.Index), "<"+want+">")
	})
}

// eachTask checks every task that has run.
func (t *trial) eachTask(what string, holds func(rig.Run, api.Task) bool) {
	t.checks[what] = func(run rig.Run) {
		for _, task := range run.Tasks[run.Counts.Skipped:] {
			if !holds(run, task) {
				t.Errorf("%s is wrong in %+v, which printed %q", what, task, t.Stdout(run, task.Index))
			}
		}
	}
}

func (t *trial) command() string {
	note := fmt.Sprintf(`echo "/%s" >> %s`, strings.Join(slices.Sorted(maps.Keys(t.inputs)), "/"), t.Path("seen"))
	if t.inputs[itemInput] != nil {
		note = "for ((item = {{first}}; item <= {{last}}; item++)); do " + note + "; done"
	}
	writes := strings.Join(append(t.writes, "echo {{index}} > "+resultFile), "; ")
	if t.keys["gang"] == "2" {
		writes = `if [ "$RANK" = 0 ]; then ` + writes + "; fi"
	}
	script := "'''\n" + strings.Join(append(t.script, note, writes), "\n") + "\n'''"
	if t.has("command") {
		return `["bash", "-c", ` + script + "]"
	}
	return script
}

// text returns the run file. A key that is also written as a table is left to that table.
func (t *trial) text() string {
	keys := maps.Clone(t.keys)
	keys["command"] = t.command()
	names := slices.Sorted(maps.Keys(keys))
	t.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	var top, merge string
	for _, name := range names {
		inMerge, isMerge := strings.CutPrefix(name, "merge.")
		switch {
		case slices.ContainsFunc(names, func(other string) bool { return strings.HasPrefix(other, name+".") }):
		case isMerge:
			merge += inMerge + " = " + keys[name] + "\n"
		default:
			top += name + " = " + keys[name] + "\n"
		}
	}
	if merge != "" {
		return top + "[[merge]]\n" + merge
	}
	return top
}

func (t *trial) try() {
	for _, v := range t.variants {
		v.apply(t)
	}
	if len(t.parts) == 2 && len(t.inputs) == 0 {
		listOfWords(t)
	}
	if len(t.parts) == 2 && t.watches() {
		// Hundreds of pairs would each wait for the default.
		t.need("tasks.file.settle", `"0.1s"`)
	}
	if t.showsProgress() {
		t.stopAtAQuarter()
	}
	if t.change != nil {
		t.script = slices.Insert(t.script, 0, "flock --shared "+t.Path("change")+" true")
	}
	if t.has("tasks.log.log", "tasks.uniform.uniform") {
		t.keys["sample"] = "1"
	}
	text := t.text()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("with GPUs: %v, and the run file:\n%s", t.hasGPUs, text)
		}
	})
	if words := refusalOf(t.parts); words != "" {
		result := t.Do("run", "--detach", t.Write("job.toml", text))
		if result.Code != 2 || !strings.Contains(result.Stderr, words) || t.Exists("seen") {
			t.Errorf("want a refusal with %q, but %v", words, result)
		}
		return
	}
	t.check(t.run(text))
}

func (t *trial) watches() bool { return t.has("watch", "tasks.file.watch") }

func (t *trial) showsProgress() bool {
	return t.has("progress.format", "progress.pattern", "progress.file")
}

// stopAtAQuarter has each task report its progress in the way that the keys say, and wait until it was seen.
func (t *trial) stopAtAQuarter() {
	line := "echo drover: progress 1/4"
	if t.has("progress.pattern") {
		line = "echo 4 in all, 1 done"
	}
	if t.has("progress.file") {
		line += " >> " + progressFile
	}
	t.script = append(t.script, line, "flock --shared "+t.Path("quarter")+" true")
}

func (t *trial) run(text string) rig.Run {
	watchesForGood := t.watches() && !t.has("watch.idle", "tasks.file.idle")
	if !watchesForGood && !t.has("after") && !t.showsProgress() && t.change == nil {
		return t.Finish(text)
	}
	gate, quarter, change := t.Gate("gate"), t.Gate("quarter"), t.Gate("change")
	defer change.Close()
	defer gate.Close()
	defer quarter.Close()
	if t.has("after") {
		t.Submit("command = 'flock --shared gate touch earlier'\nresources.gpus = 0\nname = " + t.keys["after"])
	}
	run := t.Submit(text)
	gate.Close()
	if t.change != nil {
		t.change(t.Await(run, "a task runs", func(run rig.Run) bool { return run.Counts.Running > 0 && slices.ContainsFunc(run.Tasks, isRunning) }))
		change.Close()
	}
	if t.showsProgress() {
		t.Await(run, "a bar stands at a quarter", func(run rig.Run) bool {
			return slices.ContainsFunc(run.Tasks, func(task api.Task) bool {
				return task.Progress != nil && *task.Progress == 0.25
			})
		})
		quarter.Close()
	}
	if watchesForGood {
		t.Until("a file is done", func() bool { return t.Exists("seen") || t.Exists(run.Output+"/report.json") })
		t.Write("in/late", "late")
		t.inputs[fileInput] = append(t.inputs[fileInput], "late")
		t.Until("the new file is done", func() bool {
			return strings.Contains(t.Read("seen"), "/late") || t.Exists(run.Output+"/report.json")
		})
		t.OK("stop-watching", run.Arg())
	}
	return t.Wait(run)
}

// wantSeen returns a line for each combination of the inputs. The first is task 0's.
func (t *trial) wantSeen() []string {
	if len(t.inputs) == 0 {
		return []string{"/"}
	}
	lines := []string{""}
	for _, text := range slices.Sorted(maps.Keys(t.inputs)) {
		var longer []string
		for _, line := range lines {
			for _, value := range t.inputs[text] {
				longer = append(longer, line+"/"+value)
			}
		}
		lines = longer
	}
	return lines
}

func (t *trial) check(run rig.Run) {
	wantHealthy(t.Rig, run)
	skipped := 0
	if t.has("collect.skip_existing") {
		skipped = 1
	}
	want := t.wantSeen()[skipped:]
	seen := strings.FieldsFunc(t.Read("seen"), func(r rune) bool { return r == '\n' })
	slices.Sort(want)
	slices.Sort(seen)
	if t.has("sample") && len(seen) > 0 && (skipped > 0 || t.keys["sample"] == "1") {
		// A sample has an order of its own, and may leave combinations out.
		want = slices.DeleteFunc(t.wantSeen(), func(line string) bool { return !slices.Contains(seen, line) })
		want = slices.Compact(slices.Sorted(slices.Values(want)))
		seen = slices.Compact(seen)
	}
	if t.has("sample") && len(seen) == 0 && run.Counts.Skipped == run.Counts.Total {
		want = seen
	}
	if !slices.Equal(seen, want) || run.Counts.Skipped != skipped {
		t.Fatalf("the tasks processed %q, want %q: %+v", seen, want, run.Counts)
	}
	attempts := 1
	if t.has("retries") {
		attempts = 2
	}
	t.eachTask("the number of attempts", func(_ rig.Run, task api.Task) bool {
		return task.Attempts == attempts || t.restarts && task.Attempts == 2
	})
	t.eachTask("the result", func(run rig.Run, task api.Task) bool {
		return t.holdsResult(filepath.Join(run.Output, task.Dir()), task)
	})
	if !t.Exists(run.Output+"/run.toml") || !t.Exists(run.Output+"/report.json") {
		t.Errorf("the output folder holds %q", tree(t.Rig, run.Output))
	}
	for _, check := range t.checks {
		check(run)
	}
}

func (t *trial) holdsResult(dir string, task api.Task) bool {
	index := strconv.Itoa(task.Index)
	return t.Read(filepath.Join(dir, "result-"+index)) == index+"\n"
}

// wantHealthy checks that a run has succeeded in all its tasks, with no warning.
func wantHealthy(r *rig.Rig, run rig.Run) {
	r.Helper()
	allSucceeded := run.Counts.Total > 0 && run.Counts.Succeeded == run.Counts.Total
	if run.State != api.Succeeded || !allSucceeded || run.Warning != "" || run.Counts.Warned > 0 {
		r.Fatalf("the run has %s (%s), with the warning %q: %+v\n%+v", run.State, run.Reason, run.Warning, run.Counts, run.Tasks)
	}
}
