package window

import (
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
)

// sweeping has 10,000 tasks with ten metrics and a curve each. The last 96 go on, and report ten times a second.
const sweeping = `command = '''exec 3<> <(:)
for ((i = 1; i <= 100 || {{index}} >= 9904; i++)); do
  echo "drover: metric loss=$((({{lr}} + RANDOM % 200) * 1000 / i))"; ((i != 100)) || echo "drover: metric" m{1..9}=$RANDOM
  ((i <= 100)) || read -rt 0.1 -u 3 || :
done'''
tasks = { lr.range = [1, 2000], seed.range = [1, 5] }`

func withLeaderboard(b *testing.B, w *desk.Window) []row {
	run := w.Submit(sweeping)
	w.Until("only the last tasks run", func() bool { return rig.JSON[[]rig.Run](w.Rig, "status")[0].Counts.Succeeded == 9904 })
	w.Click("Leaderboard")
	w.Item(inspect.Picture, "Curves")
	rows := []row{newHand(w).measure(b, "96 GPUs, a live leaderboard of 10,000 tasks", "Overview", "Leaderboard")}
	stop(w, run)
	w.See("96 cancelled")
	return append(rows, watch(b, w, "the same, once it has ended"))
}
