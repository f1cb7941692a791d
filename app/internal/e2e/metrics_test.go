package e2e

import (
	"cmp"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/client"
	"drover/engine/home"
)

// clientOf is for a master that is running.
func clientOf(r *rig.Rig) *client.Client {
	host, _ := home.HostName()
	return client.Open(client.Options{Home: home.At(r.Home, host)})
}

func curveOf(r *rig.Rig, run rig.Run, metric string) []api.Point {
	r.Helper()
	c := clientOf(r)
	defer c.Close()
	curves, err := c.Curves(r.Context(), api.CurveQuery{Run: run.ID, Metric: metric})
	if err != nil {
		r.Fatal(err)
	}
	if len(curves) == 0 {
		return nil
	}
	return curves[0].Points
}

// lastNumber returns the last match of a pattern's group.
func lastNumber(t *testing.T, text, pattern string) api.Number {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	if matches == nil {
		t.Fatalf("nothing matches %s in %s", pattern, text)
	}
	value, _ := strconv.ParseFloat(matches[len(matches)-1][1], 64)
	return api.Number(value)
}

func wantMetrics(t *testing.T, task api.Task, want map[string]api.Number) {
	t.Helper()
	if !maps.Equal(task.Metrics, want) {
		t.Errorf("task %d has the metrics\n%v, not\n%v", task.Index, task.Metrics, want)
	}
}

func TestMetricsOfRealTrainings(t *testing.T) {
	t.Parallel()
	const lightning, transformers = "train_loss val_loss test_loss", "loss grad_norm learning_rate eval_loss " +
		"eval_runtime eval_samples_per_second eval_steps_per_second"
	for _, c := range []struct {
		name, options, job string
		// filed are the metrics in the library's files, under their own names or as NAME=NAME_IN_THE_FILE.
		// printed are the others.
		filed, printed string
		// curve has this many points. Rich draws by the clock, and so may leave some out.
		curve  string
		points int
	}{
		{name: "lightning", options: "--out {{out}} --logger csv --bar tqdm", filed: lightning, curve: "val_loss", points: 9},
		{name: "lightning", options: "--out {{out}} --logger tensorboard --bar rich", job: "terminal = true", filed: lightning},
		{
			name: "transformers", options: "{{out}} tensorboard", curve: "eval_loss", points: 3,
			filed: transformers + " train_loss=train/train_loss train_runtime=train/train_runtime total_flos=train/total_flos " +
				"train_samples_per_second=train/train_samples_per_second train_steps_per_second=train/train_steps_per_second",
		},
		{
			name: "pytorch", options: "{{out}}", filed: "weights/norm weights/bias final/loss final/accuracy",
			printed: "Loss,Average loss,Accuracy", curve: "Loss", points: 12,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := rig.New(t)
			r.Science()
			reader := r.Trackers()
			r.Export("TERM=xterm", "OMP_NUM_THREADS=1")
			if err := os.CopyFS(r.Dir, os.DirFS("testdata/metrics")); err != nil {
				t.Fatal(err)
			}
			r.Serve()
			run := r.Finish("command = 'python with_" + c.name + ".py " + c.options + "'\n" + c.job)
			mustSucceed(t, run, 1)
			out, err := exec.Command(reader, r.Path("last_values.py"), filepath.Join(run.Output, api.TaskDir(0))).Output()
			if err != nil {
				t.Fatal(err)
			}
			inFiles, want := rig.Decode[map[string]api.Number](t, string(out)), map[string]api.Number{}
			for word := range strings.FieldsSeq(c.filed) {
				name, inFile, _ := strings.Cut(word, "=")
				want[name] = inFiles[cmp.Or(inFile, name)]
			}
			if c.printed != "" {
				want["Loss"] = lastNumber(t, r.Stdout(run, 0), `\tLoss: (\S+)`)
				want["Average loss"] = lastNumber(t, r.Stdout(run, 0), `Average loss: (\S+),`)
				want["Accuracy"] = 100 * want["final/accuracy"]
			}
			wantMetrics(t, rig.JSON[[]api.Task](r, "table", run.Arg())[0], want)
			if points := curveOf(r, run, c.curve); len(points) != c.points && c.points > 0 {
				t.Errorf("the curve of %s is %v", c.curve, points)
			}
		})
	}
}

func TestMetricsComeLiveFromAHostThatSharesNoFolder(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	_, host := sshHost(r)
	run := r.Submit(`
command = '''
cd {{out}}
echo loss=3; echo loss=nan; echo 'drover: metric own=7'
mkdir logs; printf 'step,acc\n1,0.25\n' > logs/metrics.csv; echo 'fit to 6.5 A' > fit.log
until [ -e ~/go ]; do sleep 0.05; done
echo loss=1; echo 2,0.5 >> logs/metrics.csv; printf 'fit to 3.25 A' > fit.log
'''
[[metric]]
name = "resolution"
pattern = 'fit to (?P<value>[0-9.]+) A'
file = "{{out}}/fit.log"`, "--profile", "far")
	r.Await(run, "all its numbers have come", func(run rig.Run) bool {
		m := run.Tasks[0].Metrics
		return math.IsNaN(float64(m["loss"])) && m["own"] == 7 && m["acc"] == 0.25 && m["resolution"] == 6.5 &&
			len(curveOf(r, run, "loss")) == 2
	})
	r.Write(filepath.Join(host.Home, "go"), "")
	run = r.Wait(run)
	mustSucceed(t, run, 1)
	wantMetrics(t, run.Tasks[0], map[string]api.Number{"loss": 1, "own": 7, "acc": 0.5, "resolution": 3.25})
	entries, _ := os.ReadDir(filepath.Join(run.Output, api.TaskDir(0)))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, []string{"fit.log", "logs", api.StdoutLog}) {
		t.Errorf("the task's folder holds %v", names)
	}
}

func TestARetryIsNotStoppedForTheNaNOfTheAttemptBefore(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	gate := r.Gate("gate")
	r.Write("train", `#!/bin/bash
cd $DROVER_OUT
if [ $DROVER_ATTEMPT = 1 ]; then printf 'loss\n1\nnan\n' > metrics.csv; exit 1; fi
echo '{"seen": 1}' > metrics.json
flock --shared $OLDPWD/gate echo 0.5 >> metrics.csv`)
	first := r.Finish("command = './train'")
	if loss, found := first.Tasks[0].Metrics["loss"]; !found || !math.IsNaN(float64(loss)) {
		t.Fatalf("%+v", first.Tasks[0])
	}
	r.OK("retry", first.Arg(), "--set", "tune.metric=loss", "--set", "tune.stop_early=true")
	r.Await(first, "its files have been read", func(run rig.Run) bool { return run.Tasks[0].Metrics["seen"] == 1 })
	gate.Close()
	run := r.Wait(first)
	mustSucceed(t, run, 1)
	wantMetrics(t, run.Tasks[0], map[string]api.Number{"seen": 1, "loss": 0.5})
}

func TestTheSpeedOfGromacsIsLiveAndThenItsOwn(t *testing.T) {
	rig.Need(t, "gmx")
	t.Parallel()
	r := rig.New(t)
	r.Write("water.tpr", waterInput(t, r))
	run := r.Submit("panel = 'gromacs-md'\nvalues = { tpr = 'water.tpr', ns = 10 }\ntimeouts.kill_grace = '3 min'")
	run = r.Await(run, "it has a speed", func(run rig.Run) bool { return run.Tasks[0].Metrics["ns/day"] > 0 })
	live := run.Tasks[0].Metrics["ns/day"]
	r.OK("cancel", run.Arg())
	run = r.Wait(run)
	own := lastNumber(t, r.Read(run.Output+"/tasks/0/md.log"), `Performance: +(\S+)`)
	t.Logf("live %.4g ns/day, and by GROMACS %.4g", live, own)
	wantMetrics(t, run.Tasks[0], map[string]api.Number{"ns/day": own})
}
