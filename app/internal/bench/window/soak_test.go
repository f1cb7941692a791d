package window

import (
	"cmp"
	"fmt"
	"os"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/gputest"
	"drover/engine/units"
)

// chatty prints about 2,000 lines a second, no two alike, since a cache of
// texts is what would grow.
const chatty = `exec 3<> <(:); for ((i = 0; ; i++)); do
  printf "step $i.%s loss=0.$RANDOM rate=$RANDOM\n" {1..100}; echo "drover: progress $((i % 1000))/1000"; read -rt 0.05 -u 3
done`

// BenchmarkSoak follows a chatty log for DROVER_SOAK (default 1m), in a window
// that embeds its master, and then leaves the window alone.
func BenchmarkSoak(b *testing.B) {
	length, err := units.ParseDuration(cmp.Or(os.Getenv("DROVER_SOAK"), "1m"))
	if err != nil {
		b.Fatal("DROVER_SOAK: ", err)
	}
	d := desk.New(rig.New(b), 1280, 720)
	d.GPUs(gputest.Cards(4)...)
	w := d.Open()
	w.See("GPU 3")
	run := start(w, 1, "command = '''"+chatty+"'''")
	w.Click("Log")
	w.See("loss=")

	fmt.Printf("\n%8s %14s %9s %12s\n", "after", "resident MiB", "repaints", "% of a core")
	last := usageOf(b, w.Process.Pid)
	for i := range 10 {
		time.Sleep(length / 10)
		now := usageOf(b, w.Process.Pid)
		fmt.Printf("%8s %14.1f %9d %12.1f\n", units.Approx(length/10*time.Duration(i+1)), float64(now.resident)/(1<<20), w.Screen().Frames, now.share(last))
		last = now
	}

	stop(w, run)
	w.Click("Overview")
	w.Tap(w.Item(inspect.Field, "Search the log"))
	time.Sleep(5 * time.Second)
	frames, before := w.Screen().Frames, usageOf(b, w.Process.Pid)
	time.Sleep(span)
	fmt.Printf("idle for %s, with a cursor in a field: %d repaints, %.1f%% of a core\n", span, w.Screen().Frames-frames, usageOf(b, w.Process.Pid).share(before))
}
