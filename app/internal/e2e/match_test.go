package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"drover/app/internal/match"
	"drover/app/internal/rig"
	"drover/engine/array"
)

// expectPeaks compares a run's table with the planted particles, scores aside.
func expectPeaks(t *testing.T, run rig.Run, planted []match.Peak) []match.Peak {
	t.Helper()
	found, err := match.ReadPeaks(filepath.Join(run.Output, "merged", "peaks.csv"))
	for _, p := range planted {
		if !slices.ContainsFunc(found, func(f match.Peak) bool { f.Score = 0; return f == p }) {
			t.Errorf("%+v was not found", p)
		}
	}
	if t.Failed() || len(found) != len(planted) || len(found) == 0 {
		t.Fatalf("found %+v: %v", found, err)
	}
	return found
}

func TestExampleFindsWhatItPlanted(t *testing.T) {
	r := rig.New(t)
	run := rig.JSON[rig.Run](r, "example")
	planted, err := match.ReadPeaks(r.Path("drover-example/planted.csv"))
	if err != nil {
		t.Fatal(err)
	}
	expectPeaks(t, run, planted)

	rig.Need(t, "mrcfile-validate")
	files, _ := filepath.Glob(filepath.Join(run.Output, "merged", "*.mrc"))
	if out, err := exec.Command("mrcfile-validate", files...).CombinedOutput(); err != nil || len(files) != 8 {
		t.Errorf("%d files: %v\n%s", len(files), err, out)
	}
}

func TestMatchFindsEMD3197AsRELIONProjectsIt(t *testing.T) {
	rig.Need(t, "relion_project")
	r := rig.New(t)
	h, voxels, err := array.Load[float32](rig.Data(t, "EMD-3197.map"))
	if err != nil {
		t.Fatal(err)
	}
	// The map fills its box, so its projections would wrap around without a margin.
	const small, box, side = 20, 40, 100
	padded := make([]float32, box*box*box)
	for i, v := range voxels {
		padded[((i/small/small+10)*box+i/small%small+10)*box+i%small+10] = v
	}
	h.Shape, h.Geometry.Sampling = []int{box, box, box}, [3]int32{}
	if err := array.Save(r.Path("template.mrc"), h, padded); err != nil {
		t.Fatal(err)
	}
	random, image := rand.New(rand.NewPCG(1, 2)), make([]float64, side*side)
	for i := range image {
		image[i] = 6 * random.NormFloat64()
	}
	planted := []match.Peak{
		{X: 22, Y: 24, Psi: 40, Theta: 60, Phi: 135}, {X: 74, Y: 25, Psi: 200, Theta: 120, Phi: 45},
		{X: 30, Y: 73, Psi: 100, Theta: 40, Phi: 240}, {X: 76, Y: 70, Psi: 300, Theta: 80, Phi: 20},
	}
	for _, p := range planted {
		relion := exec.Command("relion_project", "--i", r.Path("template.mrc"), "--o", r.Path("view.mrc"),
			"--rot", fmt.Sprint(p.Phi), "--tilt", fmt.Sprint(p.Theta), "--psi", fmt.Sprint(p.Psi))
		if out, err := relion.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		_, view, err := array.Load[float64](r.Path("view.mrc"))
		if err != nil {
			t.Fatal(err)
		}
		for i, v := range view {
			image[(p.Y+i/box-box/2)*side+p.X+i%box-box/2] += v
		}
	}
	h.Shape, h.Geometry.SpaceGroup = []int{1, side, side}, 0
	if err := array.Save(r.Path("image.mrc"), h, image); err != nil {
		t.Fatal(err)
	}
	search := func(tasks int) []match.Peak {
		return expectPeaks(t, rig.JSON[rig.Run](r, "run", "--panel", "template-matching", "--set", "template=template.mrc", "--set", "image=image.mrc",
			"--set", "step=20", "--set", "low_resolution=100", "--set", "false_positives=0.01", "--set", fmt.Sprint("tasks=", tasks)), planted)
	}
	same := func(a, b match.Peak) bool { return a.X == b.X && a.Y == b.Y && math.Abs(a.Score-b.Score) < 0.011 }
	if one, many := search(1), search(16); !slices.EqualFunc(one, many, same) {
		t.Errorf("1 task found %v, and 16 found %v", one, many)
	}
}
