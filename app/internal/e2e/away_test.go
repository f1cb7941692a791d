package e2e

import (
	"regexp"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/array"
	"drover/engine/runfile"
)

func TestThePageIsKeptFreshAndUsersTextStaysText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const hostile = `<script>alert(1)</script>"'<img src=x onerror=alert(2)>`
	plane := make([]float32, 32*32)
	plane[40] = 1
	if err := array.Save(r.Path("map.mrc"), array.Header{Format: array.MRC, Type: array.Float32, Shape: []int{1, 32, 32}}, plane); err != nil {
		t.Fatal(err)
	}
	gate := r.Gate("gate")
	run := r.Submit(`name = ` + runfile.Quote(hostile) + `
command = """for s in 3 2 1; do echo "drover: metric loss=$s.{{index}}"; done; cp map.mrc {{out}}/{{w.name}}.mrc
[ {{index}} != 1 ] || { echo {{w}} >&2; exit 3; }; flock --shared gate true"""
tasks.w = ["plain", ` + runfile.Quote(hostile) + `]`)
	r.Until("the page shows the failure", func() bool { return strings.Contains(r.Read(run.Output+"/report.html"), "1 failed") })
	wantText(t, r.Read(run.Output+"/report.html"), `http-equiv="refresh"`, "is running")
	gate.Close()
	r.Wait(run)
	for _, page := range []string{r.Read(run.Output + "/report.html"), r.OK("report", "1", "--html")} {
		wantText(t, page, "Run 1 failed", "<polyline", "<td>1.1</td>", "exited with code 3", `src="data:image/jpeg`, "&lt;script&gt;alert(1)")
		if found := regexp.MustCompile(`<script|<img src=x|refresh|(src|href)="[^d]`).FindString(page); found != "" {
			t.Errorf("the page has %q", found)
		}
	}
}

func TestTheUserHearsOfATimeoutInSightAndOfAPause(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(r.Home+"/settings.toml", `notify = 'echo "$DROVER_EVENT $DROVER_RUN $DROVER_MESSAGE" >> `+r.Path("heard")+`'`)
	hears := func(text string) {
		r.Until("the user hears "+text, func() bool { return strings.Contains(r.Read("heard"), text) })
	}
	run := r.Submit(`command = 'for i in $(seq 9000); do echo "drover: progress $i/9000"; sleep 0.1; done'
timeouts.task = "30s"`)
	hears("timeout 1 Run 1 (job): the task timeout of 30s may end task 0")
	if task := r.Status(run).Tasks[0]; task.Elapsed > 24 {
		t.Errorf("the warning came only at 80%% of the limit: %+v", task)
	}
	wantText(t, r.Read("heard"), "drover timeout 1 task=")
	r.OK("cancel", "1")
	r.Submit("command = 'false'\ncount = 9\nmax_running = 1\nmax_failures = 1")
	hears("paused 2 Run 2 (job) is paused: 1 task failed")
}
