package e2e

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/match"
	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/array"
	"drover/engine/gputest"
)

// cistemSearch has the settings of the recorded search, with its 106 positions.
const cistemSearch = `panel = "cistem-search"
[values]
image = "image.mrc"
template = "template.mrc"
program = "./match_template"
pixel_size = 2
defocus1 = 3000
defocus2 = 3000
resolution = 4
out_of_plane = 20
in_plane = 20
defocus_range = 200
threads = 1
`

func saveMRC(r *rig.Rig, name string, shape ...int) {
	r.Helper()
	h := array.Header{Format: array.MRC, Type: array.Float32, Shape: shape}
	r.Write(name, "")
	if err := array.Save(r.Path(name), h, make([]float32, h.Len())); err != nil {
		r.Fatal(err)
	}
}

// cistemRig has the stand-in for the program, and inputs of the size of its made-up search.
func cistemRig(t *testing.T) *rig.Rig {
	rig.Need(t, "python3")
	r := rig.New(t)
	r.Write("match_template", r.Read(filepath.Join(rig.Root(t), "app/internal/e2e/testdata/cistem/match_template.py")))
	saveMRC(r, "image.mrc", 1, 24, 24)
	saveMRC(r, "template.mrc", 8, 8, 8)
	return r
}

func loadPlane(t testing.TB, path string) []float64 {
	t.Helper()
	_, values, err := array.Load[float64](path)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// wantParticle checks the one peak of the stand-in's made-up search.
func wantParticle(r *rig.Rig, run rig.Run) {
	r.Helper()
	if run.State != api.Succeeded {
		r.Fatalf("%+v", run)
	}
	peaks, err := match.ReadPeaks(filepath.Join(run.Output, "results", "peaks.csv"))
	want := match.Peak{X: 7, Y: 15, Score: 9.96, Psi: 80, Theta: 81, Phi: 82}
	if !slices.Equal(peaks, []match.Peak{want}) {
		r.Errorf("found %+v: %v", peaks, err)
	}
}

// wantRecordedResult compares a run with what one process of a version made of the recorded search.
func wantRecordedResult(r *rig.Rig, run rig.Run, recorded string) {
	r.Helper()
	if run.State != api.Succeeded {
		r.Fatalf("%+v", run)
	}
	results := filepath.Join(run.Output, "results")
	for _, name := range []string{"scaled_mip", "mip", "avg", "std", "psi", "theta", "phi", "defocus"} {
		got := loadPlane(r, filepath.Join(results, name+".mrc"))
		want := loadPlane(r, filepath.Join(recorded, name+".mrc.gz"))
		largest := 0.0
		for i := range want {
			largest = max(largest, math.Abs(got[i]-want[i]))
		}
		r.Logf("%s differs by %.2g", name, largest)
		if !(largest <= 1e-5) {
			r.Errorf("%s differs by %g", name, largest)
		}
	}
	wantRecordedHistogram(r, r.Read(filepath.Join(results, "histogram.txt")), r.Read(filepath.Join(recorded, "histogram.txt")))

	planted := [][2]int{{32, 34}, {90, 88}, {92, 30}, {40, 90}}
	highest := highestMaxima(loadPlane(r, filepath.Join(results, "scaled_mip.mrc")), 128, 5)
	for _, place := range planted {
		if !slices.Contains(highest, place) {
			r.Errorf("the particle at %v is not among %v", place, highest)
		}
	}
	peaks, err := match.ReadPeaks(filepath.Join(results, "peaks.csv"))
	for i := range peaks {
		peaks[i].Score = 0
	}
	if !slices.Equal(peaks, []match.Peak{{X: 32, Y: 34, Psi: 40, Theta: 100, Phi: 60}, {X: 90, Y: 88, Psi: 200}}) {
		r.Errorf("the peaks are %+v: %v", peaks, err)
	}
}

func wantRecordedHistogram(t testing.TB, got, want string) {
	t.Helper()
	gotRows, wantRows := strings.Split(got, "\n"), strings.Split(want, "\n")
	if gotRows[0] != "# Expected threshold = 5.61" || len(gotRows) != len(wantRows) {
		t.Fatalf("the histogram has %d rows, and starts with %q", len(gotRows), gotRows[0])
	}
	for i := 2; i < 2+512; i++ {
		var centre, count [2]float64
		_, errGot := fmt.Sscan(gotRows[i], &centre[0], &count[0])
		_, errWant := fmt.Sscan(wantRows[i], &centre[1], &count[1])
		// The program of 2025 smooths by fitting cubics in float32, which is off by a few counts.
		if cmp.Or(errGot, errWant) != nil || centre[0] != centre[1] || math.Abs(count[0]-count[1]) > 5 {
			t.Errorf("the histogram has %q for %q", gotRows[i], wantRows[i])
		}
	}
}

// highestMaxima returns the places of the highest values that lie over 10 pixels apart.
func highestMaxima(plane []float64, width, count int) (places [][2]int) {
	for range count {
		at := slices.Index(plane, slices.Max(plane))
		places = append(places, [2]int{at % width, at / width})
		for i := range plane {
			if math.Hypot(float64(i%width-at%width), float64(i/width-at/width)) <= 10 {
				plane[i] = math.Inf(-1)
			}
		}
	}
	return places
}

func recordedInputs(t *testing.T) []string {
	return []string{"--set", "image=" + rig.Data(t, "cistem/image.mrc"), "--set", "template=" + rig.Data(t, "cistem/template.mrc")}
}

func TestCistemRecordedHalvesGiveTheWholeSearch(t *testing.T) {
	t.Parallel()
	for folder, version := range map[string]string{"A": "2022", "B": "2023", "C": "2025"} {
		t.Run(version, func(t *testing.T) {
			recorded := rig.Data(t, "cistem/"+folder)
			r := cistemRig(t).With("MT_VERSION="+version, "MT_RECORDED="+recorded)
			wantRecordedResult(r, r.Finish(cistemSearch, append(recordedInputs(t), "--set", "slices=2")...), recorded)
		})
	}
}

// realMatchTemplate returns the path of a CPU build of cisTEM's program, or skips the test.
func realMatchTemplate(t *testing.T) string {
	program := os.Getenv("DROVER_TEST_MATCH_TEMPLATE")
	if program == "" {
		t.Skip("DROVER_TEST_MATCH_TEMPLATE does not name a CPU build of cisTEM's match_template")
	}
	return program
}

func TestCistemRealProgramSplitAndWhole(t *testing.T) {
	program := realMatchTemplate(t)
	t.Parallel()
	r := rig.New(t)
	r.Write("Größe/bild.mrc", r.Read(rig.Data(t, "cistem/image.mrc")))
	r.Write("Größe/vorlage.map", r.Read(rig.Data(t, "cistem/template.mrc")))
	r.Write("images.csv", "file,defocus1,defocus2,angle\nGröße/bild.mrc,3000,3000,0\n")
	common := []string{"--set", "program=" + program, "--set", "template=Größe/vorlage.map"}
	split := r.Finish(cistemSearch, append(common, "--set", "image=Größe/bild.mrc")...)
	settings := strings.NewReplacer("cistem-search", "cistem", "image.mrc", "images.csv", "defocus1 = 3000\ndefocus2 = 3000\n", "")
	whole := r.Finish(settings.Replace(cistemSearch), append(common, "--gpus", "0")...)
	if split.State != api.Succeeded || whole.State != api.Succeeded || split.Counts.Warned+whole.Counts.Warned > 0 {
		t.Fatalf("%+v\n%+v", split, whole)
	}
	splitDir, wholeDir := filepath.Join(split.Output, "results"), filepath.Join(whole.Output, api.TaskDir(0))
	for _, name := range []string{"scaled_mip", "mip", "std", "psi", "theta", "phi", "defocus", "pixel_size"} {
		want := loadPlane(t, filepath.Join(wholeDir, name+".mrc"))
		near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-5 }
		if !slices.EqualFunc(loadPlane(t, filepath.Join(splitDir, name+".mrc")), want, near) {
			t.Errorf("%s differs", name)
		}
	}
	for _, dir := range []string{splitDir, wholeDir} {
		wantText(t, r.Read(dir+"/histogram.txt"), "threshold = 5.61")
		wantText(t, r.Read(dir+"/peaks.csv"), "\n32,34,6.08,40.00,100.00,60.00,0,0,64.00,68.00\n90,88,")
	}
}

func TestCistemSearchOnGPUsWithAnExactBar(t *testing.T) {
	t.Parallel()
	r := cistemRig(t)
	r.GPUs(gputest.Cards(2)...)
	r.Export("MT_GATE="+r.Path("go"), "MT_GATE_FROM=70", "MT_FAULT=stranger")
	saveMRC(r, "Größe/bild.mrc", 1, 24, 24)
	run := r.Submit(cistemSearch, "--set", "slices=3", "--set", "threads=2", "--set", "image=Größe/bild.mrc",
		"--set", "defocus2=2900", "--set", "angle=-30")
	// Two slices are done, and half of the third's 36 positions.
	r.Await(run, "the bar stands at 88 of 106", func(run rig.Run) bool {
		return run.Progress != nil && math.Abs(*run.Progress-88.0/106) < 1e-4
	})
	r.Write("go", "")
	run = r.Wait(run)
	wantParticle(r, run)
	wantText(t, r.Stdout(run, 2),
		"master 127.0.0.1, positions 70-105, gpu 1, threads 2, optics [2.0, 300.0, 2.7, 0.07, 3000.0, 2900.0, -30.0]")
	if left, _ := filepath.Glob(filepath.Join(run.Output, "tasks/*/*.mrc")); len(left) > 0 {
		t.Errorf("the tasks have left %v", left)
	}

	r = r.With("MT_BUILD=cpu")
	wantText(t, r.Finish(cistemSearch, "--set", "slices=1").Tasks[0].LastLines, "searched nothing", "use_gpus=false")
	wantParticle(r, r.Finish(cistemSearch, "--set", "slices=1", "--set", "use_gpus=false"))
}

func TestCistemSearchLosesOnlyTheSliceOfALostWorker(t *testing.T) {
	t.Parallel()
	r := cistemRig(t)
	r.Export("MT_GATE="+r.Path("go"), "MT_GATE_FROM=79")
	r.Serve("--no-local-worker")
	workers := map[string]*rig.Process{}
	for _, name := range []string{"one", "two"} {
		workers[name] = r.Worker(name, "--slots", "1", "--host-id", name)
	}
	run := r.Submit(cistemSearch, "--set", "slices=4", "--timeout", "worker_lost=3s")
	run = r.Await(run, "one slice is left", func(run rig.Run) bool { return run.Counts.Succeeded == 3 && run.Counts.Running == 1 })
	workers[run.Tasks[3].Worker].Stop(syscall.SIGKILL)
	r.Await(run, "it starts again", func(run rig.Run) bool { return run.Tasks[3].Attempts == 2 })
	r.Write("go", "")
	run = r.Wait(run)
	wantParticle(r, run)
	for _, task := range run.Tasks[:3] {
		if task.Attempts != 1 {
			t.Errorf("%+v", task)
		}
	}
}

func TestCistemSearchOverSSH(t *testing.T) {
	t.Parallel()
	r := cistemRig(t)
	_, host := sshHost(r)
	program := r.Write(filepath.Join(host.Home, "match_template"), r.Read("match_template"))
	wantParticle(r, r.Finish(cistemSearch, "--profile", "far", "--set", "program="+program))
}

func TestCistemSearchUnderSlurm(t *testing.T) {
	t.Parallel()
	r := cistemRig(t)
	_, node := slurmCluster(r)
	r.GPUs(gputest.Cards(2)...)
	saveProfile(r, "cluster", "launcher = 'slurm'\nmax_jobs = 2\ndir = %q", node.Home)
	run := r.Finish(cistemSearch, "--profile", "cluster")
	wantParticle(r, run)
	wantText(t, r.Stdout(run, 0), "gpu 1")
	if len(run.Tasks) != 2*7 {
		t.Errorf("there are %d slices, and not seven for each of the profile's GPUs", len(run.Tasks))
	}
}

func TestCistemSearchTrustsNoExitStatus(t *testing.T) {
	t.Parallel()
	r := cistemRig(t)
	saveMRC(r, "flat.mrc", 4, 8, 8)
	saveMRC(r, "bad.mrc", 1, 24, 24)
	r.Write("short.mrc", r.Read("image.mrc")[:1100])
	for setting, want := range map[string]string{
		"env.MT_FAULT=absent":    "ended without asking for its job",
		"env.MT_FAULT=no result": "sent no result",
		"env.MT_FAULT=cut":       "(exit status 0): it ended before it had sent its whole result",
		"env.MT_FAULT=miscount":  "did 6041 correlations where the slice has 6042",
		"env.MT_FAULT=nan":       "not numbers",
		"image=bad.mrc":          "segmentation fault",
		"image=short.mrc":        "short.mrc",
		"template=flat.mrc":      "needs a cube",
		"program=no_such_thing":  `"no_such_thing" was not found`,
	} {
		run := r.Finish(cistemSearch, "--set", "slices=1", "--set", setting)
		if run.State != api.Failed || r.Exists(run.Output+"/results") {
			t.Errorf("with %s: %+v", setting, run)
		}
		wantText(t, run.Tasks[0].LastLines, want)
	}
	for setting, want := range map[string]string{
		"symmetry=Q3": `field symmetry: "Q3" is not a symmetry`, "out_of_plane=0.01": "field out_of_plane:",
	} {
		result := r.Do("run", r.Path("job.toml"), "--set", setting)
		if result.Code != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("with %s: %v", setting, result)
		}
	}
}

func TestCistemSearchWarnsOfAShrunkImage(t *testing.T) {
	t.Parallel()
	r := cistemRig(t).With("MT_FAULT=shrink")
	run := r.Finish(cistemSearch, "--set", "slices=2")
	wantParticle(r, run)
	wantText(t, run.Tasks[0].Warning, "shrunk the image", "24×24 pixels of 3 Å", "finds little or nothing")
	wantText(t, r.Read(run.Output+"/results/peaks.csv"), ",21.00,45.00\n")
	h, _, err := array.Load[float32](run.Output + "/results/scaled_mip.mrc")
	if h.Geometry.PixelSize[0] != 3 {
		t.Errorf("the result has pixels of %v Å: %v", h.Geometry.PixelSize, err)
	}
}

func TestCistemPanelMendsWhatTheProgramLeaves(t *testing.T) {
	t.Parallel()
	r := cistemRig(t)
	made := r.Finish(cistemSearch, "--set", "slices=1")
	// This program writes the files of that search under the names that it is given.
	program := r.Write("interactive", `#!/bin/bash
export LC_ALL=C
for input in image template; do read -r path; [[ $path != *[^\ -~]* && -f $path ]] || exit 0; done
for plane in mip scaled_mip psi theta phi defocus pixel_size avg std; do read -r name; cp "$MADE/$plane.mrc" "$name"; done
read -r name; sed '1s/=.*/= 0.00/' "$MADE/histogram.txt" > "$name"
echo "To fit within the max search size of 1024, the limit has been changed"
`)
	saveMRC(r, "Größe/bild.mrc", 1, 24, 24)
	r.Write("images.csv", "file,defocus1,defocus2,angle\nGröße/bild.mrc,3000,3000,0\n")
	settings := strings.NewReplacer("cistem-search", "cistem", "image.mrc", "images.csv", "defocus1 = 3000\ndefocus2 = 3000\n", "")
	run := r.With("MADE="+made.Output+"/results").Finish(settings.Replace(cistemSearch), "--gpus", "0", "--set", "program="+program)
	mustSucceed(t, run, 1)
	wantText(t, run.Tasks[0].Warning, "shrunk the image")
	dir := filepath.Join(run.Output, api.TaskDir(0))
	for name, same := range map[string]string{
		"histogram.txt": "histogram.txt", "peaks.csv": "peaks.csv", "std.mrc": "std.mrc",
		"variance.mrc": "std.mrc", "average.mrc": "avg.mrc",
	} {
		if got := r.Read(filepath.Join(dir, name)); got == "" || got != r.Read(filepath.Join(made.Output, "results", same)) {
			t.Errorf("%s is not the search's %s", name, same)
		}
	}

	failing := r.Write("failing", "exit 42")
	if err := os.Chmod(failing, 0o755); err != nil {
		t.Fatal(err)
	}
	task := r.Finish(settings.Replace(cistemSearch), "--gpus", "0", "--set", "program="+failing).Tasks[0]
	if task.ExitCode == nil || *task.ExitCode != 42 {
		t.Errorf("%+v", task)
	}
}

func TestCistemSearchTakesATableOfImages(t *testing.T) {
	t.Parallel()
	r := cistemRig(t)
	saveMRC(r, "in/my second.mrc", 1, 24, 24)
	r.Write("in/broken.mrc", "no image")
	r.Write("images.csv", "file,defocus1,defocus2,angle\nimage.mrc,3000,3000,0\nin/broken.mrc,1,1,0\n"+
		"in/my second.mrc,7000,6000,10\n")
	table := []string{"--set", "images=images.csv", "--set", "slices=2", "--set", "defocus1=", "--set", "defocus2="}
	wantText(t, r.Do(append([]string{"run", r.Write("job.toml", cistemSearch)}, table...)...).Stderr,
		"image is not used with images")
	run := r.Finish(cistemSearch, append(table, "--set", "image=")...)
	if want := (api.Counts{Total: 9, Succeeded: 6, Failed: 2, Cancelled: 1}); run.Counts != want {
		t.Fatalf("%+v", run)
	}
	wantText(t, r.OK("logs", "1", "search:5"), "my second.mrc", " 6=7000.0 7=6000.0 8=10.0 ")
	alone := r.Finish(cistemSearch, "--set", "slices=2")
	wantParticle(r, alone)
	for _, name := range []string{"scaled_mip.mrc", "psi.mrc", "histogram.txt", "peaks.csv"} {
		for _, image := range []string{"0", "2"} {
			if r.Read(run.Output+"/steps/finish/"+image+"/results/"+name) != r.Read(alone.Output+"/results/"+name) {
				t.Errorf("%s of image %s differs from that of a search by itself", name, image)
			}
		}
	}
	if peaks := run.Tasks[8].Metrics["peaks"]; peaks != 1 {
		t.Errorf("the last image has %v peaks", peaks)
	}
	wantText(t, r.Do("set", "1", "defocus1=5").Stderr, "defocus1 is not used with images")

	const images = `index,state,images.file,images.defocus1,images.defocus2,images.angle,peaks
0,succeeded,image.mrc,3000,3000,0,1
1,failed,in/broken.mrc,1,1,0,
2,succeeded,in/my second.mrc,7000,6000,10,1
`
	if got := r.OK("table", "1", "--csv"); got != images {
		t.Errorf("the table should have a row for each image:\n%s", got)
	}
	wantText(t, r.OK("stop", "1", "1"), "search:2, search:3")
	saveMRC(r, "in/broken.mrc", 1, 24, 24)
	r.OK("retry", "1", "1")
	if run = r.Wait(run); run.Counts.Succeeded != 9 || run.Tasks[1].Attempts != 1 {
		t.Errorf("retrying an image should run its slices, and no others: %+v", run)
	}

	r.Serve()
	c := clientOf(r)
	defer c.Close()
	for step, task := range map[string]int{"search": 4, "finish": 2} {
		page, err := c.Tasks(t.Context(), api.TaskQuery{Run: run.ID, Items: true, Step: step, Offset: task})
		if err != nil || len(page.Tasks) != 1 || page.Tasks[0].Index != 2 {
			t.Errorf("%s:%d works on the last image, not on %+v: %v", step, task, page.Tasks, err)
		}
	}
}
