package window

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/api"
	"drover/engine/gputest"
)

// ticking reports progress ten times a second, and starts no process to do so.
// Its bar moves by a visible step each time.
const ticking = `exec 3<> <(:); for ((i = 7 * {{index}}; ; i++)); do echo "drover: progress $((i % 100))/100"; read -rt 0.1 -u 3; done`

// fleet starts a master with workers on as many hosts, and opens the window.
// As on a workstation, the display, the window and the master have a session
// each, and the workers take the place of the one local worker in a fourth.
// If split, the first three get one core, and the workers the others.
func fleet(b *testing.B, hosts, gpus int, split bool) *desk.Window {
	r := rig.New(b)
	r.Apart = true
	if split {
		r.Cores = "0"
	}
	d := desk.New(r, 1280, 720)
	cards := gputest.Cards(gpus)
	for i := range cards {
		cards[i].Utilization, cards[i].Used = 40+i%60, int64(i%4)*gputest.GiB/8
	}
	d.GPUs(cards...)
	d.Serve("--no-local-worker")
	workers := *r
	workers.Apart = false
	if split {
		workers.Cores = rig.OtherCores()
	}
	for i := range hosts {
		name := fmt.Sprintf("node%02d", i+1)
		workers.Worker(name, "--host-id", name)
	}
	return d.Open()
}

// start returns once every task reports. Their start is a load of its own, which [duringMerges] times.
func start(w *desk.Window, tasks int, text string) rig.Run {
	return w.Await(w.Submit(fmt.Sprintf("count = %d\n%s", tasks, text)), "all tasks report", func(r rig.Run) bool {
		return r.Counts.Running == tasks && !slices.ContainsFunc(r.Tasks, func(t api.Task) bool { return t.Progress == nil })
	})
}

func stop(w *desk.Window, run rig.Run) {
	w.OK("cancel", run.Arg())
	w.Wait(run)
}

func BenchmarkWindow(b *testing.B) {
	var rows []row
	b.Run("split", func(b *testing.B) { rows = append(rows, ninetySix(b, "split", fleet(b, 12, 8, true))...) })
	b.Run("shared", func(b *testing.B) { rows = append(rows, ninetySix(b, "shared", fleet(b, 12, 8, false))...) })
	b.Run("stock", func(b *testing.B) { rows = append(rows, stockBars(b)) })
	b.Run("1000", func(b *testing.B) {
		w := fleet(b, 10, 100, false)
		// A thousand processes that each report would leave two cores nothing to measure with.
		start(w, 100, "command = '"+ticking+"'\n[resources]\ngpus = 10")
		times := newHand(w).clicks("Overview", "GPUs")
		bars := 0
		for _, item := range w.Screen().Items {
			if item.Role == inspect.Bar && strings.HasPrefix(item.Name, "GPU") {
				bars++
			}
		}
		rows = append(rows, watch(b, w, fmt.Sprintf("1,000 GPUs, %d bars on screen", bars)))
		rows[len(rows)-1].clicks = times
	})
	printRows(rows)
}

// ninetySix puts a window with 96 GPUs under each load.
func ninetySix(b *testing.B, cores string, w *desk.Window) (rows []row) {
	hand := newHand(w)
	run := start(w, 96, "command = '"+ticking+"'")
	for _, tabs := range [][2]string{{"Tasks", "Overview"}, {"Overview", "GPUs"}} {
		times := hand.clicks(tabs[0], tabs[1])
		rows = append(rows, watch(b, w, "96 GPUs, "+tabs[1]+" tab"))
		rows[len(rows)-1].clicks = times
	}
	stop(w, run)
	rows = append(append(rows, withBigLog(b, hand)), duringMerges(b, hand)...)
	for i := range rows {
		rows[i].name += ", cores " + cores
	}
	return rows
}

func withBigLog(b *testing.B, hand hand) row {
	w := hand.Window
	fill := `if [ {{index}} = 0 ]; then yes "one of very many lines in a very long log" | head -c 1G; touch filled; fi; `
	run := start(w, 96, "command = '"+fill+ticking+"'")
	defer os.RemoveAll(run.Output)
	defer stop(w, run)
	w.Until("the log is written", func() bool { return w.Exists("filled") })
	w.Click("Overview")
	w.Tap(w.Item(inspect.Bar, "Task 0"))
	w.Click("Log")
	w.See("1 GiB")
	times := hand.clicks("Overview", "Log")
	r := watch(b, w, "96 GPUs, a 1 GiB log open")
	r.clicks = times
	return r
}

func stockBars(b *testing.B) row {
	d := desk.New(rig.New(b), 1280, 720)
	program := filepath.Join(b.TempDir(), "stockbars")
	build := exec.Command("go", "build", "-o", program, "./app/internal/window/testdata/stockbars")
	build.Dir = rig.Root(b)
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.Command(program)
	cmd.Env = d.Env
	p := d.StartCommand(cmd)
	d.Until("the bars move", func() bool { return strings.Count(p.Output(), "\n") > 30 })
	skip, before := len(p.Output()), usageOf(b, p.Pid)
	time.Sleep(span)
	after, lines := usageOf(b, p.Pid), p.Output()[skip:]
	p.Stop(syscall.SIGKILL)
	r := row{name: "baseline: 96 stock Fyne bars", core: after.share(before)}
	for line := range strings.Lines(lines) {
		var took inspect.Timing
		if _, err := fmt.Sscan(line, &took.Wall, &took.Work); err == nil {
			r.updates = append(r.updates, took)
		}
	}
	r.rate = float64(len(r.updates)) / after.at.Sub(before.at).Seconds()
	return r
}
