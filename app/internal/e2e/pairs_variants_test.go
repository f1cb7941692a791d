package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/euler"
	"drover/engine/timeouts"
)

// A variant uses one key of a run file, with no more beside it than it needs,
// and says what the key must bring about.
type variant struct {
	// name is the key as parserKeys gives it. "=" and a word tell its forms apart.
	name  string
	apply func(*trial)
	// Neighbours of one group go into pairs together, which keeps the pairs few.
	group     string
	needsGPUs bool
}

func variants() []variant {
	return slices.Concat(labelVariants(), commandVariants(), taskVariants(), watchVariants(), placingVariants(),
		resultVariants(), tuningVariants())
}

// refusalOf returns the words with which drover must refuse a pair, or nothing if it must run.
func refusalOf(pair []string) string {
	const (
		splits  = "tasks.split tasks.blocks positions "
		watches = "watch watch.settle watch.idle tasks.watch tasks.settle tasks.idle "
		lists   = "tasks=list tasks=rows count tasks.glob tasks.stage tasks.table tasks.block tasks.lines range arguments tasks.log tasks.uniform "
		merges  = "merge merge.carry merge.precision merge.discard merge.bring_back "
		gangs   = "gang=true gang=2 "
	)
	for _, refusal := range []struct{ these, those, words string }{
		{splits, lists + watches, "can have only one value"},
		{gangs, splits + watches, "a gang needs a fixed number of tasks"},
		{"gang=2", "resources.also_cpus", "all on GPUs or all on CPUs"},
		{"resources.gpus=0", "resources.gpu_memory", "has no GPU memory"},
		{"resources.gpus=0 resources.gpus=2", "resources.also_cpus", "leave out gpus"},
		{"merge.discard", "merge.bring_back", "keep one"},
		{"collect.skip_existing", merges + gangs + splits, "needs every task to run"},
		{"sample tasks.log tasks.uniform", splits + watches, "known at the start"},
		{"keep", merges + splits + "gang=true", "none can be rejected"},
		{"step", merges + "keep", "belongs to the step"},
		{"step", "collect.skip_existing", "steps do not skip_existing"},
		{"max_running", "gang=true", "all tasks run at once"},
		{"tune", merges + splits + "gang=true", "none can be stopped early"},
		{"tune.over", splits, "over must name a key"},
		{"command", "arguments", "stands for several words"},
	} {
		these, those := strings.Fields(refusal.these), strings.Fields(refusal.those)
		for i := range pair {
			if len(pair) == 2 && slices.Contains(these, pair[i]) && slices.Contains(those, pair[1-i]) {
				return refusal.words
			}
		}
	}
	return ""
}

// sets returns a variant's function that sets keys to values, then does the rest.
func sets(key, value string, rest ...func(*trial)) func(*trial) {
	return func(t *trial) {
		t.keys[key] = value
		for _, apply := range rest {
			apply(t)
		}
	}
}

func prints(text, want string) func(*trial) { return func(t *trial) { t.prints(text, want) } }

func runs(line string) func(*trial) { return func(t *trial) { t.script = append(t.script, line) } }

func reports(what string, holds func(rig.Run) bool) func(*trial) {
	return func(t *trial) {
		t.checks[what] = func(run rig.Run) {
			if !holds(run) {
				t.Errorf("%s is wrong in %+v", what, run)
			}
		}
	}
}

// recorded checks the run file as run, for a key whose effect does not outlast the run.
func recorded(text string) func(*trial) {
	return func(t *trial) {
		reports(text, func(run rig.Run) bool { return strings.Contains(t.Read(run.Output+"/run.toml"), text) })(t)
	}
}

func tuningVariants() []variant {
	measured := func(t *trial) {
		t.keys["metric.name"], t.keys["metric.pattern"] = `"fit"`, `'fit to (?P<value>\S+) A'`
		t.keys["metric.file"] = `"{{out}}/.fit"`
		t.writes = append(t.writes, "echo fit to 3.5 A > {{out}}/.fit")
		t.eachTask("the metric", func(_ rig.Run, task api.Task) bool { return task.Metrics["fit"] == 3.5 })
	}
	tuned := func(t *trial) {
		t.keys["tune.metric"], t.keys["tune.goal"], t.keys["tune.stop_early"] = `"score"`, `"max"`, "true"
		t.script = append(t.script, "echo drover: metric score=1")
		t.eachTask("the score", func(_ rig.Run, task api.Task) bool { return task.Metrics["score"] == 1 })
	}
	drawn := func(kind string, want ...string) func(*trial) {
		return sets("tasks."+kind+"."+kind, "[1, 100]", sets("sample", "1"), func(t *trial) { t.inputs["{{"+kind+"}}"] = want })
	}
	return []variant{
		{name: "metric.name", group: "metric", apply: measured},
		{name: "metric.pattern", group: "metric", apply: measured},
		{name: "metric.file", group: "metric", apply: measured},
		{name: "tune.metric", group: "tune", apply: tuned},
		{name: "tune.goal", group: "tune", apply: tuned},
		{name: "tune.stop_early", group: "tune", apply: tuned},
		{name: "tune.over", apply: sets("tune.over", `"seed"`, sets("tasks.seed", "[1]"), recorded("over"))},
		{name: "checkpoint.signal", group: "checkpoint", apply: sets("checkpoint.signal", `"HUP"`)},
		{name: "checkpoint.wait", group: "checkpoint", apply: sets("checkpoint.wait", `"1s"`)},
		{name: "checkpoint.files", group: "checkpoint", apply: sets("checkpoint.files", `["{{out}}/*.ckpt"]`)},
		{name: "checkpoint.continue", group: "checkpoint", apply: sets("checkpoint.continue", "true")},
		{name: "checkpoint.atomic", group: "checkpoint", apply: sets("checkpoint.atomic", "true")},
		{name: "keep", apply: sets("keep", `"size < 2"`, runs("echo drover: metric size=1"), recorded("keep"))},
		// The step takes all else from the top. steps_test.go has the keys of a step.
		{name: "step", apply: sets("step", `[{ name = "work" }]`, reports("the step", func(run rig.Run) bool {
			return len(run.Steps.All()) == 1 && run.Tasks[0].Step == "work"
		}))},
		{name: "max_running", apply: sets("max_running", "1", recorded("max_running"))},
		{name: "max_failures", apply: sets("max_failures", "1", recorded("max_failures"))},
		{name: "sample", apply: func(t *trial) { t.need("sample", "100") }},
		{name: "tasks.log", apply: drawn("log", "10")},
		{name: "tasks.uniform", apply: drawn("uniform", "50.5")},
	}
}

// changeVariants change a run while its first tasks wait at a gate. They share a key, so no two make a pair.
func changeVariants() []variant {
	return []variant{
		{name: "change=add", apply: func(t *trial) {
			t.keys["tasks.extra"], t.inputs["{{extra}}"] = `["w", "x"]`, []string{"w", "x"}
			splits := t.has("tasks.part.split", "tasks.part.split.step")
			if splits {
				t.keys["tasks.extra"], t.inputs["{{extra}}"] = `["w"]`, []string{"w"}
			}
			t.change = func(run rig.Run) {
				if t.changes(splits || t.keys["gang"] == "true", "add", run.Arg(), "extra=y") {
					t.inputs["{{extra}}"] = []string{"w", "x", "y"}
				}
			}
		}},
		{name: "change=set", apply: func(t *trial) {
			t.keys["values.level"] = "1"
			t.script = append(t.script, "echo '<level {{level}}>'")
			t.change = func(run rig.Run) { t.OK("set", run.Arg(), "level=2", "max_failures=9") }
			t.eachTask("the level", func(run rig.Run, task api.Task) bool {
				return strings.Contains(t.Stdout(run, task.Index), "<level "+task.Values["level"]+">")
			})
			recorded("level = 2")(t)
		}},
		{name: "change=stop", apply: func(t *trial) {
			t.restarts = true
			t.change = func(run rig.Run) {
				whole := t.has("tasks.part.split", "tasks.part.split.step", "merge.file") || t.keys["gang"] == "true"
				index := strconv.Itoa(run.Tasks[slices.IndexFunc(run.Tasks, isRunning)].Index)
				if t.changes(whole, "stop", run.Arg(), index) {
					// With the gate open, the attempt could do its work before the signal reaches it.
					t.Await(run, "the task is stopped", func(run rig.Run) bool { return run.Counts.Stopped > 0 })
					t.OK("retry", run.Arg(), index)
				}
			}
		}},
		{name: "change=release", apply: func(t *trial) {
			t.restarts = true
			t.change = func(run rig.Run) {
				t.OK("pause", run.Arg(), "--release")
				t.Await(run, "no task runs", func(run rig.Run) bool { return run.Counts.Running == 0 })
				t.OK("resume", run.Arg())
			}
		}},
	}
}

func isRunning(task api.Task) bool { return task.State == api.Running }

func labelVariants() []variant {
	all := []variant{
		{name: "name", group: "labels", apply: sets("name", `"my run"`, reports("the name", func(run rig.Run) bool {
			return run.Name == "my run"
		}))},
		{name: "panel", group: "labels", apply: sets("panel", `"my own"`, reports("the panel", func(run rig.Run) bool {
			return run.Panel == "my own"
		}))},
		{name: "title", group: "labels", apply: sets("title", `"A title"`)},
		{name: "help", group: "labels", apply: sets("help", `"Some help."`)},
		{name: "version", group: "labels", apply: sets("version", "1")},
		{name: "plot.pattern", group: "labels", apply: plotted},
		{name: "plot.label", group: "labels", apply: sets("plot.label", `"Loss"`, plotted, recorded("Loss"))},
	}
	for _, definition := range timeouts.All() {
		key := "timeouts." + string(definition.Name)
		all = append(all, variant{name: key, group: "timeouts", apply: sets(key, `"1h"`, timeoutsApply)})
	}
	return all
}

func plotted(t *trial) {
	sets("plot.pattern", `'loss (?P<value>\S+)'`, runs("echo loss 0.5"), recorded("?P<value>"))(t)
}

func timeoutsApply(t *trial) {
	t.checks["timeouts"] = func(run rig.Run) {
		for _, got := range rig.JSON[[]api.Timeout](t.Rig, "timeout", run.Arg()) {
			if t.has("timeouts."+string(got.Name)) != (got.Text == "1h" && got.Layer == "run") {
				t.Errorf("%+v", got)
			}
		}
	}
}

func commandVariants() []variant {
	return []variant{
		{name: "command", apply: sets("command", "as a list")},
		{name: "setup", apply: sets("setup", `"export PREPARED=yes"`, prints("$PREPARED", "yes"))},
		{name: "stdin", apply: sets("stdin", `["one", "two"]`, runs("read -r a; read -r b"), prints("$a $b", "one two"))},
		{name: "env", apply: sets("env.GIVEN", `"a $b"`, prints("$GIVEN", "a $b"))},
		{name: "strict", apply: sets("strict", "true", recorded("strict = true"))},
		{name: "terminal", apply: sets("terminal", "true", runs("if [ -t 1 ]; then tty=yes; fi"), prints("$tty", "yes"))},
		{name: "retries", apply: sets("retries", "1", runs(`if [ "$DROVER_ATTEMPT" = 1 ]; then exit 3; fi`))},
		{name: "values", apply: sets("values.shared", `"for all"`, prints("{{shared}}", "for all"))},
		{name: "field", apply: sets("field", `[{ name = "dose", kind = "number", default = 7 }]`, prints("{{dose}}", "7"))},
		{name: "workdir", apply: func(t *trial) {
			t.Write("else where/.keep", "")
			sets("workdir", `"else where"`, prints("$PWD", t.Path("else where")))(t)
		}},
		{name: "stage", apply: func(t *trial) {
			data := t.Write("data.txt", "staged")
			sets("stage", strconv.Quote(data), prints("$(< "+data+")", "staged"))(t)
		}},
		{name: "after", apply: func(t *trial) {
			t.keys["after"] = strconv.Quote(filepath.Base(t.Dir))
			t.script = append(t.script, "[ -e "+t.Path("earlier")+" ] || exit 4")
		}},
		{name: "progress.format", apply: sets("progress.format", `"drover"`)},
		{name: "progress.pattern", apply: sets("progress.pattern", `'(?P<total>\d+) in all, (?P<done>\d+) done'`)},
		{name: "progress.file", apply: sets("progress.file", strconv.Quote(progressFile))},
	}
}

func listOfWords(t *trial) {
	words := t.words("w")
	t.keys["tasks.word"] = `["` + strings.Join(words, `", "`) + `"]`
	t.inputs["{{word}}"] = words
}

func globOfFiles(t *trial) {
	if t.has("tasks.file.glob") {
		return
	}
	t.keys["tasks.file.glob"] = `"in/*"`
	t.inputs[fileInput] = t.words("f")
	for _, name := range t.inputs[fileInput] {
		t.Write("in/"+name, name)
	}
}

func rangeOfNumbers(t *trial) {
	t.keys["tasks.n.range"] = "[3, 5]"
	t.inputs["{{n}}"] = []string{"3", "4", "5"}
	if t.has("tasks.n.step") {
		t.inputs["{{n}}"] = []string{"3", "5"}
	}
}

func splitItems(t *trial, first, last int) {
	t.inputs[itemInput] = nil
	for item := first; item <= last; item++ {
		t.inputs[itemInput] = append(t.inputs[itemInput], strconv.Itoa(item))
	}
}

func splitOfRange(t *trial) {
	t.keys["tasks.part.split"] = "[3, 7]"
	splitItems(t, 3, 7)
}

// splitOfPositions derives the step if there is a resolution or a radius.
func splitOfPositions(t *trial) {
	const split = "tasks.part.split."
	grid := euler.Grid{Symmetry: "D2", Step: 45}
	if t.has(split+"resolution", split+"radius") {
		t.need(split+"resolution", "90")
		grid.Step, grid.Resolution = 0, 90
	}
	if t.has(split + "radius") {
		grid.Radius = 180
	}
	t.keys[split+"symmetry"], t.keys[split+"step"] = `"D2"`, fmt.Sprint(grid.Step)
	count, err := grid.Positions()
	if err != nil {
		t.Fatal(err)
	}
	splitItems(t, 0, count-1)
}

func withArguments(t *trial) {
	t.keys["values.options.arguments"] = `"--wd {0,1} --size 2"`
	t.script = append(t.script, "set -- {{options}}")
	t.inputs["$2"] = []string{"0", "1"}
}

func taskVariants() []variant {
	return []variant{
		{name: "tasks=list", apply: listOfWords},
		{name: "tasks=rows", apply: sets("tasks.pair", "[{ a = 1, b = 2 }, { a = 3, b = 4 }]", func(t *trial) {
			t.inputs["{{pair.a}}{{pair.b}}"] = []string{"12", "34"}
		})},
		{name: "count", apply: sets("count", "2", func(t *trial) { t.inputs["copy"] = []string{"copy", "copy"} })},
		{name: "tasks.glob", apply: globOfFiles},
		{name: "tasks.stage", apply: sets("tasks.file.stage", "true", globOfFiles, runs(`[ -s "{{file}}" ] || exit 5`))},
		{name: "tasks.table", apply: sets("tasks.row.table", `"rows.csv"`, func(t *trial) {
			t.inputs["{{row.id}}"] = t.words("r")
			t.Write("rows.csv", "dose,id\n1,"+strings.Join(t.inputs["{{row.id}}"], "\n1,")+"\n")
		})},
		{name: "tasks.block", apply: sets("tasks.movie.block", `"movies"`, func(t *trial) {
			t.keys["tasks.movie.table"] = `"movies.star"`
			t.Write("movies.star", "data_movies\nloop_\n_rlnName #1\nm1\nm2\n\ndata_other\nloop_\n_rlnName #1\nx\n")
			t.inputs["{{movie.rlnName}}"] = []string{"m1", "m2"}
		})},
		{name: "tasks.lines", apply: sets("tasks.line.lines", `"list.txt"`, func(t *trial) {
			t.inputs["{{line}}"] = t.words("l")
			t.Write("list.txt", strings.Join(t.inputs["{{line}}"], "\n\n"))
		})},
		{name: "tasks.range", group: "range", apply: rangeOfNumbers},
		{name: "tasks.step", group: "range", apply: sets("tasks.n.step", "2", rangeOfNumbers)},
		{name: "values.arguments", group: "arguments", apply: withArguments},
		{name: "values.replaced_by", group: "arguments", apply: sets("values.options.replaced_by", `["size"]`,
			sets("values.size", "8"), withArguments, prints("$3 $4", "--size 8"))},
		{name: "tasks.split", apply: splitOfRange},
		{name: "tasks.blocks", apply: sets("tasks.part.blocks", "2", splitOfRange, reports("the blocks", func(run rig.Run) bool {
			return len(run.Tasks) == 2
		}))},
		{name: "split.symmetry", group: "positions", apply: splitOfPositions},
		{name: "split.step", group: "positions", apply: splitOfPositions},
		{name: "split.resolution", group: "positions", apply: sets("tasks.part.split.resolution", "90", splitOfPositions)},
		{name: "split.radius", group: "positions", apply: sets("tasks.part.split.radius", "180", splitOfPositions)},
	}
}

func watchVariants() []variant {
	atTheTop := sets("watch", "true", globOfFiles)
	inTheGlob := sets("tasks.file.watch", "true", globOfFiles)
	return []variant{
		{name: "watch", apply: atTheTop},
		{name: "watch.settle", apply: sets("watch.settle", `"0.1s"`, atTheTop)},
		{name: "watch.idle", apply: sets("watch.idle", `"0.2s"`, atTheTop)},
		{name: "tasks.watch", apply: inTheGlob},
		{name: "tasks.settle", apply: sets("tasks.file.settle", `"0.1s"`, inTheGlob)},
		{name: "tasks.idle", apply: sets("tasks.file.idle", `"0.2s"`, inTheGlob)},
	}
}

// besideProfile starts a second worker on this machine.
const besideProfile = "launcher = 'command'\ncommand = [{ run = '$command', copies = 1, threads = %d }]"

func onGPUs(what string, holds func(gpus []int) bool) func(*trial) {
	return func(t *trial) {
		t.eachTask(what, func(_ rig.Run, task api.Task) bool {
			if len(task.Members) == 0 {
				return holds(task.GPUs)
			}
			return !slices.ContainsFunc(task.Members, func(m api.Member) bool { return !holds(m.GPUs) })
		})
	}
}

func placingVariants() []variant {
	gpus := func(n int) func(*trial) {
		return onGPUs("the number of GPUs", func(gpus []int) bool { return len(gpus) == n })
	}
	all := []variant{
		{name: "resources.gpus=0", apply: sets("resources.gpus", "0", gpus(0))},
		{name: "resources.gpus=2", needsGPUs: true, apply: sets("resources.gpus", "2", gpus(2))},
		{name: "resources.gpu_memory", needsGPUs: true, apply: sets("resources.gpu_memory", `"1 GiB"`, recorded("1 GiB"))},
		{name: "resources.gpu_memory=auto", needsGPUs: true, apply: sets("resources.gpu_memory", `"auto"`, recorded("auto"))},
		{name: "resources.per_gpu", needsGPUs: true, apply: sets("resources.per_gpu", "2", recorded("per_gpu"))},
		{name: "resources.cpus", apply: sets("resources.cpus", "2", prints("{{cpus}} $OMP_NUM_THREADS", "2 2"))},
		{name: "resources.memory", apply: sets("resources.memory", `"20 MiB"`, recorded("20 MiB"))},
		{name: "resources.pin", apply: sets("resources.pin", "true", recorded("pin = true"))},
		{name: "resources.also_cpus", needsGPUs: true, apply: sets("resources.also_cpus", "true", recorded("also_cpus"))},
		{name: "exclude_gpus", needsGPUs: true, apply: sets("exclude_gpus", "[0]", onGPUs("the GPU", func(gpus []int) bool {
			return !slices.Contains(gpus, 0)
		}))},
		{name: "priority", apply: sets("priority", "5", recorded("priority = 5"))},
		{name: "weight", apply: sets("weight", `"{{index}}"`, recorded("weight"))},
		{name: "gang=true", apply: sets("gang", "true", func(t *trial) {
			t.prints("$((RANK - {{index}})) $((WORLD_SIZE - {{count}}))", "0 0")
		})},
		{name: "gang=2", apply: sets("gang", "2", prints("$WORLD_SIZE", "2"), func(t *trial) {
			t.inputs["$RANK"] = []string{"0", "1"}
		})},
		{name: "profile", apply: sets("profile", `"beside"`, reports("the profile", func(run rig.Run) bool {
			return run.Profile == "beside"
		}), func(t *trial) {
			if t.has("resources.cpus") {
				t.prints("{{cpus}} $OMP_NUM_THREADS", "2 8") // the profile's threads come first
			}
		})},
	}
	for _, strategy := range []string{"even", "weighted", "strongest"} {
		all = append(all, variant{name: "strategy=" + strategy, apply: sets("strategy", strconv.Quote(strategy), func(t *trial) {
			reports("the strategy", func(run rig.Run) bool {
				return string(rig.Decode[rig.Run](t, t.Read(run.Output+"/report.json")).Strategy) == strategy
			})(t)
		})})
	}
	return all
}

func resultVariants() []variant {
	outputs := sets("outputs", strconv.Quote(resultFile))
	inFolder := sets("collect.dir", `"gathered"`, collected)
	return []variant{
		{name: "outputs", apply: outputs},
		{name: "collect", apply: sets("collect", "true", collected)},
		{name: "collect.dir", apply: inFolder},
		{name: "collect.skip_existing", apply: sets("collect.skip_existing", "true", outputs, inFolder, func(t *trial) {
			t.Write("gathered/result-0", "0\n")
		})},
		{name: "merge.op", group: "merge", apply: merged},
		{name: "merge.file", group: "merge", apply: merged},
		{name: "merge.carry", apply: sets("merge.carry", `["carried.npy"]`, sets("merge.op", `"max"`), merged, func(t *trial) {
			t.writes = append(t.writes, "cp {{out}}/term.npy {{out}}/carried.npy")
		})},
		{name: "merge.precision", apply: sets("merge.precision", `"half"`, merged)},
		{name: "merge.discard", apply: sets("merge.discard", "true", merged)},
		{name: "merge.bring_back", apply: sets("merge.bring_back", "true", merged)},
		{name: "final", apply: finalStep("final")},
		{name: "final.command", apply: finalStep("final.command")},
	}
}

func collected(t *trial) {
	t.eachTask("what is collected", func(run rig.Run, task api.Task) bool {
		if t.has("collect.dir") {
			return t.holdsResult("gathered", task)
		}
		return t.holdsResult(run.Output+"/collected", task)
	})
}

// merged has task i write the array {i mod 3, 4}.
func merged(t *trial) {
	if t.has("merge.file") {
		return
	}
	t.keys["merge.file"] = `"term.npy"`
	t.need("merge.op", strconv.Quote([]string{"sum", "min", "max", "concat"}[t.random.IntN(4)]))
	for i := range 3 {
		saveRow(t.Rig, fmt.Sprint("term-", i), []float32{float32(i), 4})
	}
	t.writes = append(t.writes, "cp "+t.Path("term-")+"$(({{index}} % 3)) {{out}}/term.npy")
	t.eachTask("the task's own array", func(run rig.Run, task api.Task) bool {
		return t.Exists(filepath.Join(run.Output, api.TaskDir(task.Index), "term.npy")) != t.has("merge.discard")
	})
	t.checks["the merge"] = func(run rig.Run) {
		want := map[string][]float64{`"sum"`: {0, 0}, `"min"`: {0, 4}, `"max"`: {float64(min(len(run.Tasks)-1, 2)), 4}}
		for i := range run.Tasks {
			want[`"sum"`][0] += float64(i % 3)
			want[`"sum"`][1] += 4
			want[`"concat"`] = append(want[`"concat"`], float64(i%3), 4)
		}
		files := []string{"term.npy"}
		if t.has("merge.carry") {
			files = append(files, "carried.npy")
		}
		for _, file := range files {
			if got := loadPlane(t, run.Output+"/merged/"+file); !slices.Equal(got, want[t.keys["merge.op"]]) {
				t.Errorf("merged/%s holds %v, want %v", file, got, want[t.keys["merge.op"]])
			}
		}
	}
}

// finalStep lists what the final step finds. It must run once, and after all else.
func finalStep(key string) func(*trial) {
	return func(t *trial) {
		t.keys[key] = `'cd {{out}} && echo once $(find tasks steps -name "result-*" 2> /dev/null || true) merged/* >> final.txt'`
		t.checks["final"] = func(run rig.Run) {
			found := t.Read(run.Output + "/final.txt")
			merged := strings.Contains(found, "merged/term.npy")
			results := strings.Count(found, "result-")
			if strings.Count(found, "once") != 1 || results != len(run.Tasks)-run.Counts.Skipped || merged != t.has("merge.op") {
				t.Errorf("the final step found %q", found)
			}
		}
	}
}
