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
func fleet(b *testing.B, hosts, gpus int) *desk.Window {
	r := rig.New(b)
	r.Apart = true
	d := desk.New(r, 1280, 720)
	cards := gputest.Cards(gpus)
	for i := range cards {
		cards[i].Utilization, cards[i].Used = 40+i%60, int64(i%4)*gputest.GiB/8
	}
	d.GPUs(cards...)
	d.Serve("--no-local-worker")
	workers := *r
	workers.Apart = false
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
	b.Run("96", func(b *testing.B) { rows = append(rows, ninetySix(b, fleet(b, 12, 8))...) })
	b.Run("leaderboard", func(b *testing.B) { rows = append(rows, withLeaderboard(b, fleet(b, 12, 8))...) })
	b.Run("stock", func(b *testing.B) { rows = append(rows, stockBars(b)) })
	b.Run("1000", func(b *testing.B) {
		w := fleet(b, 10, 100)
		// A thousand processes that each report would leave two cores nothing to measure with.
		start(w, 100, "command = '"+ticking+"'\n[resources]\ngpus = 10")
		r := newHand(w).measure(b, "1,000 GPUs", "Overview", "GPUs")
		bars := 0
		for _, item := range w.Screen().Items {
			if item.Role == inspect.Bar && strings.HasPrefix(item.Name, "GPU") {
				bars++
			}
		}
		r.name += fmt.Sprintf(", %d bars on screen", bars)
		rows = append(rows, r)
	})
	printRows(rows)
}

// ninetySix puts a window with 96 GPUs under each load.
func ninetySix(b *testing.B, w *desk.Window) []row {
	hand := newHand(w)
	run := start(w, 96, "command = '"+ticking+"'")
	rows := []row{hand.measure(b, "96 GPUs, Overview", "Tasks", "Overview"), hand.measure(b, "96 GPUs, their tiles", "Overview", "GPUs")}
	stop(w, run)
	return append(append(rows, withBigLog(b, hand)), duringMerges(b, hand)...)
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
	return hand.measure(b, "96 GPUs, a 1 GiB log open", "Overview", "Log")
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
