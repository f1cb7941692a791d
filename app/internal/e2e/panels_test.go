package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
)

func TestGromacsPanel(t *testing.T) {
	rig.Need(t, "gmx")
	t.Parallel()
	r := rig.New(t)
	run := rig.JSON[rig.Run](r, "run", "--detach", "--panel", "gromacs", "--set", "steps=1000", "--set", "box=2.2")
	run = r.Await(run, "a bar is part of the way", func(run rig.Run) bool {
		p := run.Tasks[0].Progress
		return p != nil && *p > 0 && *p < 1
	})
	step := fmt.Sprintf("step %.0f", *run.Tasks[0].Progress*1000)
	run = r.Wait(run)
	mustSucceed(t, run, 4)
	wantText(t, r.OK("logs", run.Arg(), "0"), step)
	for i, kelvin := range []string{"280", "300", "320", "340"} {
		log := r.Read(run.Output + "/" + api.TaskDir(i) + "/md.log")
		if !regexp.MustCompile(`ref-t: +`+kelvin).MatchString(log) || !strings.Contains(log, "Finished mdrun") {
			t.Errorf("task %d did not finish a simulation at %s K", i, kelvin)
		}
	}
}

func TestRelionPanel(t *testing.T) {
	rig.Need(t, "relion_refine", "/usr/bin/python3")
	t.Parallel()
	r := rig.New(t)
	star := "data_optics\nloop_\n_rlnOpticsGroup\n_rlnOpticsGroupName\n_rlnVoltage\n_rlnSphericalAberration\n_rlnAmplitudeContrast\n" +
		"_rlnImagePixelSize\n_rlnImageSize\n_rlnImageDimensionality\n1 g 300 2.7 0.1 4 24 2\n\n" +
		"data_particles\nloop_\n_rlnImageName\n_rlnMicrographName\n_rlnOpticsGroup\n_rlnDefocusU\n_rlnDefocusV\n_rlnDefocusAngle\n"
	for i := range 20 {
		star += fmt.Sprintf("%d@particles.mrcs m.mrc 1 10000 10000 0\n", i+1)
	}
	r.Write("particles.star", star)
	stack := exec.Command("/usr/bin/python3", "-c", `
import mrcfile, numpy, sys
images = numpy.random.default_rng(1).normal(size=(20, 24, 24)).astype("f4")
images[:, 9:15, 11:13] += 2
mrcfile.new(sys.argv[1], images).close()`, r.Path("particles.mrcs"))
	if out, err := stack.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	run := r.Finish("panel = 'relion'\n[values]\nparticles = 'particles.star'\ndiameter = 70\nclasses = [1, 2]\niterations = 2")
	mustSucceed(t, run, 2)
	wantText(t, r.Read(run.Output+"/tasks/1/run_it002_model.star"), "000002@")
	resolution := lastNumber(t, r.Stdout(run, 0), `CurrentResolution= *([0-9.]+)`)
	wantMetrics(t, run.Tasks[0], map[string]api.Number{"resolution": resolution})
}

// Neither program is to be had here, so scripts show what each would be given.
func TestPanelsOfOtherPrograms(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("my image.mrc", "")
	r.Write("images.csv", "file;defocus1;defocus2;angle\nmy image.mrc;9000;8000;45\n")
	program := r.Write("answers", "#!/bin/sh\ncat; touch scaled_mip.mrc\n")
	run := r.Finish("panel = 'cistem'\nresources.gpus = 0\n[values]\nimage = 'images.csv'\ntemplate = 'answers'\nfast_fft = 'No'", "--set", "program="+program)
	mustSucceed(t, run, 1)
	answers := strings.Split(r.Stdout(run, 0), "\n")
	if got := strings.Join(answers[12:], " "); answers[0] != r.Path("my image.mrc") || got != "1.0 300 2.7 0.07 9000 8000 45 0 3.0 2.5 1.5 1200 200 0 0 1 0 C1 Yes No 2 " {
		t.Errorf("cisTEM's answers: %q", answers)
	}
	run = rig.JSON[rig.Run](r, "run", "--panel", "pytorch", "--set", "script=answers", "--set", "python=/bin/echo", "--set", "seed=1..2")
	if got := r.Stdout(run, 5); got != program+" --lr 0.001 --batch-size 64 --seed 2 --epochs 10\n" {
		t.Errorf("the sweep's last task got %q", got)
	}
}
