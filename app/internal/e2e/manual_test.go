package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/gputest"
)

func putDroverOnPath(r *rig.Rig) {
	r.Export("PATH=" + filepath.Dir(rig.Binary(r)) + ":" + r.Getenv("PATH"))
}

// followJob does what a page of docs/jobs says to do in a terminal, and returns what that printed. It saves each block
// that starts with its file's name, and runs the shell's blocks.
func followJob(r *rig.Rig, page string) (printed string) {
	r.Helper()
	putDroverOnPath(r)
	text := r.Read(filepath.Join(rig.Root(r), "docs", "jobs", page+".md"))
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(?:# (\\S+)\n)?(.*?)```").FindAllStringSubmatch(text, -1) {
		if name, body := block[1], block[2]; name != "" {
			r.Write(name, body)
		} else {
			printed += r.Tool("env", "-C", r.Dir, "bash", "-ec", body)
		}
	}
	return printed
}

func TestTheManualsSweep(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Science()
	printed := followJob(r, "sweep")
	if !regexp.MustCompile(`(?s)\| 0\.3 +\| +2 .*\| 0\.1 +\| +2 .*\| 0\.01 +\| +2 `).MatchString(printed) {
		t.Errorf("the table does not rank three rates of two seeds each:\n%s", printed)
	}
}

func TestTheManualsMicroscopeSession(t *testing.T) {
	rig.Need(t, "relion_run_motioncorr", "relion_autopick")
	t.Parallel()
	r := rig.New(t)
	r.WriteMovie("movies/good.tif", rig.GoodMovie)
	r.WriteMovie("movies/shaky.tif", rig.DriftingMovie)
	if printed := followJob(r, "microscope"); !strings.Contains(printed, "0_good.mrc") || strings.Contains(printed, "shaky.mrc") {
		t.Errorf("the STAR file should list only the good movie:\n%s", printed)
	}
}

func TestTheManualsReplicas(t *testing.T) {
	rig.Need(t, "gmx")
	t.Parallel()
	r := rig.New(t)
	r.Write("replicas/a.tpr", waterInput(t, r))
	wantText(t, followJob(r, "replicas"), "ns/day")
	wantText(t, r.Read(r.Status(runNumber(2)).Output+"/tasks/0/stderr.log"), "100 steps", "continuing from step 50")
}

func TestTheManualsSearch(t *testing.T) {
	t.Parallel()
	r := cistemRig(t)
	r.Export("PATH=" + filepath.Dir(r.Write("bin/match_template_gpu", r.Read("match_template"))) + ":" + r.Getenv("PATH"))
	r.Write("micrograph.mrc", r.Read("image.mrc"))
	r.Write("ribosome.mrc", r.Read("template.mrc"))
	wantText(t, followJob(r, "search"), "9.96")
	wantParticle(r, r.Status(runNumber(1)))
}

func TestTheManualsCluster(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	slurmCluster(r)
	r.GPUs(gputest.Cards(4)...)
	if printed := followJob(r, "cluster"); !regexp.MustCompile(`task 3 in job \d+`).MatchString(printed) {
		t.Errorf("task 3 ran in no job:\n%s", printed)
	}
}

func TestTheManualsWorkstation(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(2)...)
	wantText(t, followJob(r, "workstation"), "seed 1 on GPU 1", "seed 2 on GPU 1", "seed 3 on GPU 1")
}
