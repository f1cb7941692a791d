package e2e

import (
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/api"
	"drover/engine/gputest"
)

// A studio is a window whose pictures go into the manual.
type studio struct {
	*desk.Window
	images string
}

// shoot takes a picture once the pointer is out of the way and toasts have gone.
func (s studio) shoot(name string) {
	s.Point(image.Pt(150, 24))
	s.capture(name)
}

func (s studio) capture(name string) {
	s.Expect("it has loaded", func(screen desk.Screen) bool {
		_, toast := screen.Find(inspect.Picture, "Message")
		return !toast && !screen.Says("Loading…")
	})
	time.Sleep(time.Second)
	s.Shoot(filepath.Join(s.images, name+".png"))
	for _, item := range s.Screen().Items {
		if item.Elided {
			s.Logf("%s: cut short: %s", name, item.Name)
		}
	}
}

// openStudio opens the window, in the light theme, on four stand-in GPUs.
func openStudio(t *testing.T) (studio, *gputest.Driver) {
	images := os.Getenv("DROVER_SCREENSHOTS")
	if images == "" {
		t.Skip("`make screenshots` runs this, with DROVER_SCREENSHOTS naming the folder for the pictures")
	}
	rig.Need(t, "import")
	r := rig.New(t)
	// The pictures show the host and these folders, so they get plain names. The
	// host's changes only for this thread, which ends with the test, and its children.
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWUTS); err != nil || syscall.Sethostname([]byte("workstation")) != nil {
		t.Log("without root, the pictures show this machine's name")
	}
	r.Dir = "/tmp/lab"
	r.Home = filepath.Join(r.Dir, "home")
	if err := os.Mkdir(r.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.KillAll(); os.RemoveAll(r.Dir) })
	if err := os.MkdirAll(images, 0o755); err != nil {
		t.Fatal(err)
	}
	r.Export("DROVER_HOME=" + r.Home)
	d := desk.New(r.With(), 1280, 720)
	driver := d.GPUs(gputest.Cards(4)...)
	d.Serve()
	s := studio{d.Open(), images}
	s.Click("Settings", "General", "Light", "Monitor")
	s.See("GPU 3")
	return s, driver
}

// TestScreenshots makes the manual's pictures, of real runs.
func TestScreenshots(t *testing.T) {
	s, driver := openStudio(t)
	rig.Need(t, "gmx")
	s.shoot("welcome")

	s.Click("Run the example")
	s.See("9 peaks")
	s.shoot("results")
	s.Click("Report")
	s.shoot("report")

	s.Click("GROMACS")
	s.See("4 tasks")
	s.shoot("form")
	s.Click("Run")
	s.Await(runNumber(2), "the simulations are under way", func(run rig.Run) bool { return run.Progress != nil && *run.Progress > 0.4 })
	s.shoot("gromacs")
	s.Wait(runNumber(2))

	s.sweep(driver)
	s.pages()
	s.doubts()
	s.tuning()
	s.crowd()
}

// TestScreenshotsOfSteps makes the pictures of a microscope session, with made-up movies.
func TestScreenshotsOfSteps(t *testing.T) {
	s, _ := openStudio(t)
	rig.Need(t, "relion_run_motioncorr")
	writeMovies(s.Rig, 0, 30)
	startSession(s.Window)
	s.Await(runNumber(1), "the movies are done", func(run rig.Run) bool { return run.Counts.Succeeded == 3*26+1 })
	s.Click("Stop watching")
	s.Wait(runNumber(1))
	s.Click("Step motion")
	s.Tap(s.See("motion:2"))
	s.shoot("steps")
	s.Click("Leaderboard")
	release := dragCutoff(s.Window, 0.4)
	s.See("keeps 26 of 29")
	s.capture("cutoff")
	s.Press("Escape")
	release()
	s.Click("More", "Edit and run")
	s.Wheel(s.See("A pattern for the MRC or TIFF files"), 20)
	s.Fill("Largest particle (Å)", "90")
	s.See("pick: its command changed")
	s.shoot("redo")
	s.Click("Settings", "General", "Dark", "Monitor", "Gallery")
	s.shoot("gallery")
	s.Tap(s.Item(inspect.Picture, "Thumbnail 3"))
	s.See("full resolution")
	s.shoot("viewer")
	s.Click("steps/motion/3/corrected_micrographs.star")
	s.Item(inspect.Button, "Block")
	s.shoot("star")

	s.Close()
	s.Process.Wait()
	s.Finish("name = 'checksums'\ncommand = 'cksum /etc/passwd'")
	s.Finish("name = 'refine'\ncommand = 'cat particles.star'")
	s.Window = s.Open()
	s.See("While you were away")
	s.shoot("morning")
}

// sweep is a run with a straggler, failures and a timeout that nears.
func (s studio) sweep(driver *gputest.Driver) {
	s.Write("fit.sh", `#!/bin/sh
$GPU_ALLOC 5000
[ "$1" = 3 ] && { sleep 2; echo "ValueError: the loss is not finite" >&2; exit 1; }
awk -v lr="$1" -v seed="$2" 'BEGIN {
  srand(seed); w = 4; steps = 60; pause = lr < 0.002 && seed == 1 ? 0.7 : 0.03 + 0.015 * seed
  for (i = 1; i <= steps; i++) {
    w -= lr * 2 * (w - 1 + rand() - 0.5)
    printf "step %d/%d loss=%.4f\n", i, steps, (w - 1) ^ 2; fflush(); system("sleep " pause)
  }
}'
`)
	other := exec.Command(s.Write("refine", "#!/bin/sh\n$GPU_ALLOC 15000 3\nsleep 600\n"))
	other.Env = s.Env
	s.StartCommand(other)
	for i := range 4 {
		driver.Change(i, func(c *gputest.Card) { c.Utilization = 55 + 12*i })
	}
	run := s.Submit(`name = "fit"
command = "./fit.sh {{lr}} {{seed}}"
[tasks]
seed = { range = [1, 4] }
lr = [0.001, 0.01, 0.03, 0.1, 0.3, 3]
[timeouts]
task = "40s"
[progress]
pattern = 'step (?P<done>\d+)/(?P<total>\d+)'`)
	s.Click("Settings", "General", "Dark", "fit #3", "Tasks")
	s.Await(run, "some tasks have failed", func(run rig.Run) bool { return run.Counts.Failed >= 2 })
	s.shoot("tasks")
	s.Click("Overview")
	s.Item(inspect.Button, "Extend")
	s.shoot("warning")
	s.Click("Extend")
	s.Wait(run)
	s.Click("GPU use")
	s.shoot("gpu-use")
	s.Click("Settings", "Light", "Monitor", "Timeline")
	s.shoot("timeline")
	s.Click("Switch run", "gromacs #2 · succeeded", "Log")
	s.Fill("Search the log", "mdrun")
	s.Press("Return")
	s.shoot("log")
}

func (s studio) pages() {
	s.Click("Settings", "General")
	s.shoot("settings")
	s.Click("Timeouts", "Panel", "Command")
	s.shoot("timeouts")
	s.Click("History")
	s.Tap(s.See("4 of 4 done"))
	s.Click("Edit and run", "All anew")
	s.Fill("Temperatures (K)", "310")
	s.Fill("Steps", "500")
	s.Click("Run")
	s.See("1 of 1 done")
	s.Click("History")
	s.See("1 of 1 done")
	s.Click("Compare")
	s.Tap(s.See("1 of 1 done"))
	s.See("Settings compared")
	s.shoot("compare")
	s.Click("Close")
	s.shoot("history")
	writeMovies(s.Rig, 0, 9)
	s.Click("Add a panel", "New panel")
	s.Fill("Name", "Denoise")
	s.Fill("Command", "python denoise.py --input movies/a.mrc --sigma 1.5 --patch 64 --out clean.mrc")
	s.Click("--input movies/a.mrc", "--sigma 1.5", "Kind of {{input}}", "Many files, a task each")
	s.Click("Kind of {{sigma}}", "A list to sweep")
	s.Fill("Default of {{sigma}}", "1, 1.5, 2")
	s.shoot("editor")
	s.Click("Browse for Input")
	s.shoot("files")
	s.Click("Go back")
	s.Click("Profiles", "New profile", "A Slurm cluster")
	s.Fill("Login node", "login.example.org")
	s.Fill("Partition", "gpu")
	s.Click("Save")
	s.See("1 profile")
	s.shoot("profiles")
	s.Click("Doctor")
	s.shoot("doctor")
}

// doubts is a run whose tasks exit with 0 although a command in their pipeline fails.
func (s studio) doubts() {
	s.Write("samples/a.txt", "1\n2\n")
	s.Write("samples/d.txt", "3\n")
	s.Click("Command")
	s.Fill("Command", "cat samples/{{value}}.txt | sort > {{out}}/sorted_values.txt")
	s.Fill("Values", "a, b, c, d")
	s.See("4 tasks")
	s.shoot("command")
	s.Click("Run")
	s.See("succeeded with warnings")
	s.See("2 tasks with a warning: ")
	s.shoot("doubts")
}

// tuning is a sweep that fits a line by gradient descent, and diverges at its highest rate.
func (s studio) tuning() {
	s.Write("descend.sh", `#!/bin/sh
$GPU_ALLOC 5000
awk -v lr="$1" -v seed="$2" -v batch="$3" 'BEGIN {
  srand(seed); w = 3 + 2 * rand()
  for (i = 1; i <= 80; i++) {
    g = 0; for (b = 0; b < batch; b++) g += 2 * (w - 1 + 4 * (rand() - 0.5)) / batch
    w -= lr * g; loss = 0.02 + (w - 1) ^ 2
    printf "drover: progress %d/80\nloss=%s error=%.4f\n", i, loss < 100 ? loss : "nan", w - 1; fflush()
    system("sleep 0.02; while [ -e hold ]; do sleep 0.2; done")
  }
}'
`)
	run := s.Submit(`name = "rates"
command = "./descend.sh {{lr}} {{seed}} {{batch}}"
values.batch = 64
[tasks]
seed = [1, 2, 3]
lr = [0.003, 0.01, 0.03, 0.1, 0.3, 1.1]`)
	s.Click("rates #6", "Leaderboard")
	s.Await(run, "the last seed is under way", func(run rig.Run) bool {
		return run.Tasks[12].Progress != nil && *run.Tasks[12].Progress > 0.4
	})
	s.Write("hold", "")
	s.Item(inspect.Picture, "Curves")
	time.Sleep(4 * time.Second) // curves are sent less often than values
	s.shoot("leaderboard")
	s.Click("Tune", "Stop early")
	s.Fill("Values to add", "0.05, 0.2")
	s.See("Adds 6 tasks")
	s.shoot("tune")
	s.Click("Add")
	s.Wheel(s.See("Which setting wins"), 10)
	s.Click("Apply the rule")
	s.See("stopped")
	if err := os.Remove(s.Path("hold")); err != nil {
		s.Fatal(err)
	}
	s.Wait(run)
	s.Click("Settings", "General", "Dark", "Monitor", "Leaderboard", "Rows", "Mean over seed", "Against a value")
	s.Item(inspect.Picture, "Against a value")
	s.shoot("means")
	s.Click("Settings", "General", "Light", "Monitor")
}

// crowd adds hosts until the tiles go compact.
func (s studio) crowd() {
	cards := gputest.Cards(8)
	for i := range cards {
		cards[i].Utilization = 60 + 5*i
	}
	for _, name := range []string{"node1", "node2", "node3", "node4", "node5", "node6", "node7", "node8", "node9", "node10"} {
		s.GPUs(cards...)
		s.Worker(name, "--host-id", name)
	}
	// Each task must take memory from its own worker's stand-in.
	run := s.Submit(`name = "many"
count = 83
command = '''export $(grep -az ^GPU_ALLOC= /proc/$PPID/environ | tr -d '\0'); $GPU_ALLOC 9000
n=$((20 + {{index}} * 37 % 60)); for i in $(seq $n); do echo "drover: progress $i/$n"; sleep 1; done'''`)
	s.Click("many #7", "GPUs")
	s.Await(run, "the bars have moved", func(run rig.Run) bool { return run.State == api.Running && run.Progress != nil && *run.Progress > 0.35 })
	s.shoot("gpus")
	s.Click("Workers")
	s.shoot("workers")
}
