// Package peers measures drover's cost per task beside the queues that its
// users could pick instead, each on the same work and with two slots.
package peers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"text/tabwriter"
	"time"

	"drover/app/internal/rig"
)

const (
	tasks      = 5000
	pueueTasks = 40
	million    = 1_000_000
)

type table struct{ *tabwriter.Writer }

func newTable() table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	fmt.Fprintln(t, "\nwork\tprogram\tmeasured\tcomparison")
	return t
}

func (t table) row(work, program, measured, format string, args ...any) {
	fmt.Fprintf(t, "%s\t%s\t%s\t%s\n", work, program, measured, fmt.Sprintf(format, args...))
}

func ms(d time.Duration) string { return fmt.Sprintf("%.4g ms", d.Seconds()*1000) }

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

func newRig(b *testing.B) *rig.Rig { return rig.New(b).With("DROVER_SLOTS=2") }

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func median(n int, measure func() time.Duration) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		times[i] = measure()
	}
	return rig.Percentile(times, 50)
}

func script(r *rig.Rig, text string) time.Duration {
	cmd := exec.Command("bash", "-ec", text)
	cmd.Dir, cmd.Env = r.Dir, r.Env
	return timed(func() {
		if result := r.StartCommand(cmd).Wait(); result.Code != 0 {
			r.Fatal(result)
		}
	})
}

// cold times a command in a new home, so the time includes starting the master and the worker.
func cold(b *testing.B, args ...string) time.Duration {
	r := newRig(b)
	defer r.KillAll()
	return timed(func() { r.OK(args...) })
}

func empty(b *testing.B, count int) time.Duration {
	return cold(b, "run", "--count", strconv.Itoa(count), "--", "/bin/true")
}

func BenchmarkPeers(b *testing.B) {
	rig.Need(b, "tsp", "parallel")
	t := newTable()
	defer t.Flush()
	r := newRig(b)
	// The two take turns, so that they see the same swings of the machine.
	var floors []time.Duration
	ours := median(5, func() time.Duration {
		floors = append(floors, script(r, fmt.Sprintf("seq %d | xargs -P2 -n1 /bin/true", tasks))/tasks)
		return empty(b, tasks)
	})
	floor := rig.Percentile(floors, 50)
	perTask := func(program string, count int, each time.Duration) {
		t.row(fmt.Sprintf("%d empty tasks", count), program, ms(each)+" each", "%.2fx xargs", ratio(each, floor))
	}
	perTask("xargs -P (keeps nothing)", tasks, floor)
	perTask("drover", tasks, ours/tasks)
	perTask("task-spooler", tasks, script(r, fmt.Sprintf(`export TMPDIR=$PWD TS_SOCKET=$PWD/tsp TS_SLOTS=2
		for ((i = 0; i < %d; i++)); do tsp /bin/true >/dev/null; done; tsp -w; tsp -K`, tasks))/tasks)
	perTask("GNU parallel --joblog", tasks, script(r, fmt.Sprintf("seq %d | HOME=$PWD parallel -j2 --joblog jobs /bin/true", tasks))/tasks)
	if took, found := pueue(r); found {
		perTask("pueue", pueueTasks, took/pueueTasks)
	} else {
		t.row("empty tasks", "pueue", "not installed", "")
	}

	t.row("one empty task, cold start to exit", "drover", ms(median(9, func() time.Duration { return empty(b, 1) })), "")
	around := empty(b, tasks) + empty(b, tasks) + empty(b, tasks)
	tenfold := empty(b, 10*tasks)
	around += empty(b, tasks) + empty(b, tasks) + empty(b, tasks)
	t.row(fmt.Sprintf("%d empty tasks", 10*tasks), "drover", ms(tenfold/(10*tasks))+" each", "%.1fx the time of %d", ratio(tenfold, around/6), tasks)

	flood(b, t, "text", "step 12 of the simulation has ended")
	flood(b, t, "metrics", "step=12 loss=0.3125 val_loss=0.4375 accuracy: 0.875")
	submitMillion(b, t)
}

func flood(b *testing.B, t table, kind, line string) {
	r := newRig(b)
	command := "yes '" + line + "' | head -c 1000000000"
	plain := median(3, func() time.Duration {
		defer os.Remove(r.Path("flood"))
		return script(r, command+" > flood")
	})
	logged := median(3, func() time.Duration {
		defer os.RemoveAll(r.Path("flood"))
		return cold(b, "run", "--output", r.Path("flood"), "--", command)
	})
	work := "a task that prints 1 GB of " + kind
	t.row(work, "redirection", ms(plain), "")
	t.row(work, "drover", ms(logged), "%.2fx redirection", ratio(logged, plain))
}

func pueue(r *rig.Rig) (time.Duration, bool) {
	bin := filepath.Join(rig.Root(r), ".tools", "pueue", "bin")
	if !r.Exists(bin + "/pueued") {
		return 0, false
	}
	r = r.With("PATH="+bin+":"+os.Getenv("PATH"), "HOME="+r.Dir, "XDG_RUNTIME_DIR="+r.Dir, "XDG_CONFIG_HOME="+r.Dir, "XDG_DATA_HOME="+r.Dir)
	script(r, "pueued -d; until pueue parallel 2; do sleep 0.1; done")
	defer script(r, "pueue shutdown")
	return script(r, fmt.Sprintf("for ((i = 0; i < %d; i++)); do pueue add /bin/true; done; pueue wait", pueueTasks)), true
}

func submitMillion(b *testing.B, t table) {
	r := newRig(b)
	defer r.KillAll()
	const work = "1,000,000 tasks submitted"
	master := r.Serve()
	start := time.Now()
	r.OK("run", "--detach", "--count", strconv.Itoa(million), "--", "[ {{index}} != 0 ] || touch first")
	r.Until("the first task has run", func() bool { return r.Exists("first") })
	first, err := os.Stat(r.Path("first"))
	if err != nil {
		b.Fatal(err)
	}
	t.row(work, "drover", ms(first.ModTime().Sub(start)), "until the first has run")
	t.row(work, "drover status", ms(median(21, func() time.Duration { return timed(func() { r.OK("status") }) })), "median, while they run")
	t.row(work, "drover status RUN", ms(median(21, func() time.Duration { return timed(func() { r.OK("status", "1") }) })), "median, while they run")
	t.row(work, "drover serve", peakMemory(r, master), "peak resident")
}

func peakMemory(r *rig.Rig, p *rig.Process) string {
	m := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(r.Read(fmt.Sprintf("/proc/%d/status", p.Pid)))
	if m == nil {
		r.Fatal(p.Wait())
	}
	kib, _ := strconv.Atoi(m[1])
	return fmt.Sprint(kib>>10, " MiB")
}
