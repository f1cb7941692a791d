package merge

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/engine/api"
)

type cluster struct {
	*rig.Rig
	b       *testing.B
	workers []*rig.Process
	master  *rig.Process
}

// newCluster starts workers of one slot each, with all timeouts at their defaults.
// Their command lines follow the prefix.
func newCluster(b *testing.B, n network, fanIn int, prefix ...string) *cluster {
	c := &cluster{Rig: rig.New(b).With(fmt.Sprint("DROVER_MERGE_FAN_IN=", fanIn), "TMPDIR="+b.TempDir()), b: b}
	c.master = c.StartCommand(within(n.masterSpace, c.Command("serve", "--no-local-worker", "--listen", n.masterAddr+":0")))
	c.Until("the master listens", func() bool { return strings.Contains(c.master.Output(), "listening") })
	token := c.Write("token", c.OK("token"))
	for i := range workers {
		worker := c.Command("worker", "--join", token, "--slots", "1", "--name", fmt.Sprint("w", i), "--host-id", fmt.Sprint("host", i%hosts))
		c.workers = append(c.workers, c.StartCommand(within(n.workerSpace, under(prefix, worker))))
	}
	c.Until("all workers have joined", func() bool { return c.ready() == workers })
	return c
}

func (c *cluster) ready() int {
	return len(slices.DeleteFunc(rig.JSON[[]api.Worker](c.Rig, "workers"), func(w api.Worker) bool { return w.State != api.WorkerReady }))
}

// An outcome is what one run measured.
type outcome struct {
	rig.Run
	// took runs from when the first tasks may end until the merged files stand.
	took time.Duration
	// status holds how long each `drover status` took meanwhile.
	status []time.Duration
	// gaps holds the times from a task's end to the start of its worker's next.
	gaps []time.Duration
	// memory is the peak resident size of the largest process.
	memory int64
	// cpu is the time that the master and the workers computed.
	cpu time.Duration
}

// run has each worker do so many tasks, of which the first all end at once and
// the others take a second. A task's files are links, and it starts no program
// once it may end, so that only drover's work is timed.
func (c *cluster) run(results *results, each int) outcome {
	defer c.KillAll()
	gate := c.Gate("gate")
	o := outcome{Run: c.Submit(fmt.Sprintf(`count = %d
resources = { gpus = 0 }
env = { RESULTS = %q, SETS = "%d", WORKERS = "%d" }
command = '''
echo $EPOCHREALTIME
ln "$RESULTS"/$((DROVER_INDEX %% SETS))/* {{out}} || exit
if [ $DROVER_INDEX -lt $WORKERS ]; then flock --shared 0 < gate; else sleep 1; fi
echo $EPOCHREALTIME
'''%s`, each*workers, results.dir, results.sets, workers, merges))}
	c.Until("every worker has a task", func() bool {
		return len(c.Processes("flock --shared 0")) >= workers && c.Stdout(o.Run, workers-1) != ""
	})
	results.warm(c.b)
	before, start := c.cpuTime(), time.Now()
	check(c.b, gate.Close())
	for state := api.Running; !state.Ended(); time.Sleep(50 * time.Millisecond) {
		asked := time.Now()
		state = rig.JSON[[]api.Run](c.Rig, "status")[0].State
		o.status = append(o.status, time.Since(asked))
	}
	o.took, o.cpu, o.Run = time.Since(start), c.cpuTime()-before, c.Status(o.Run)
	if o.State != api.Succeeded || c.ready() != len(c.workers) || slices.ContainsFunc(o.Tasks, func(t api.Task) bool { return t.Attempts != 1 }) {
		c.Fatalf("the run has %s (%s), a task ran twice, or a worker has gone", o.State, o.Reason)
	}
	results.verify(c.b, o.Output, each*workers/results.sets)
	o.gaps, o.memory = c.gaps(o.Run), c.peakMemory()
	check(c.b, os.RemoveAll(filepath.Join(o.Output, "merged")))
	return o
}

func (c *cluster) gaps(run rig.Run) (gaps []time.Duration) {
	times := map[string][]float64{}
	for _, task := range run.Tasks {
		var start, end float64
		_, err := fmt.Sscan(c.Stdout(run, task.Index), &start, &end)
		check(c.b, err)
		times[task.Worker] = append(times[task.Worker], start, end)
	}
	for _, moments := range times {
		slices.Sort(moments)
		for i := 2; i < len(moments); i += 2 {
			gaps = append(gaps, time.Duration((moments[i]-moments[i-1])*float64(time.Second)))
		}
	}
	return gaps
}

func (c *cluster) peakMemory() (peak int64) {
	for _, pid := range c.Processes("") {
		_, rest, _ := strings.Cut(c.Read(fmt.Sprintf("/proc/%d/status", pid)), "VmHWM:")
		var kib int64
		_, _ = fmt.Sscan(rest, &kib) // a process that has ended counts as nothing
		peak = max(peak, kib<<10)
	}
	return peak
}

func (c *cluster) cpuTime() (total time.Duration) {
	for _, p := range append(c.workers, c.master) {
		var user, system int64
		if fields := strings.Fields(c.Read(fmt.Sprintf("/proc/%d/stat", p.Pid))); len(fields) > 14 {
			_, _ = fmt.Sscan(fields[13]+" "+fields[14], &user, &system)
		}
		total += time.Duration(user+system) * 10 * time.Millisecond
	}
	return total
}

func percentile(times []time.Duration, p int) time.Duration {
	return rig.Percentile(times, p).Round(time.Millisecond)
}
