package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/array"
)

// ctffindStandIn answers as CTFFIND 4.1 does when RELION starts it. It fits nothing: the resolution is 4 Å, and 9 Å
// for the movie of index 1.
const ctffindStandIn = `#!/bin/bash
mapfile -t answers
[ -s "${answers[0]}" ] || exit 1
cp "${answers[0]}" "${answers[1]}"
summary=${answers[1]%.ctf}.txt
echo "given ${answers[*]:2}"
echo "Summary of results : $summary"
cat > "$summary" <<END
# Pixel size: ${answers[2]} Angstroms ; acceleration voltage: ${answers[3]} keV ; spherical aberration: ${answers[4]} mm ; amplitude contrast: ${answers[5]}
# Columns: number; defocus 1; defocus 2; angle; phase shift; fit; resolution
1 12100 11900 30 0 0.2 $((DROVER_INDEX == 1 ? 9 : 4))
END
`

// saveGain writes a gain reference of 100.
func saveGain(r *rig.Rig, name string) {
	const side = rig.MovieSide
	gain := slices.Repeat([]float32{100}, side*side)
	header := array.Header{Format: array.MRC, Type: array.Float32, Shape: []int{1, side, side}}
	if err := array.Save(r.Path(name), header, gain); err != nil {
		r.Fatal(err)
	}
}

func startPreprocessing(r *rig.Rig, values ...string) rig.Run {
	args := []string{"run", "--detach", "--panel", "relion-preprocess"}
	for _, value := range append(rig.MovieFields(), values...) {
		args = append(args, "--set", value)
	}
	return rig.JSON[rig.Run](r, args...)
}

// listedMicrographs returns the names of the micrographs in the run's STAR file.
func listedMicrographs(r *rig.Rig, run rig.Run) string {
	var names []string
	star := r.Read(run.Output + "/steps/star/0/micrographs.star")
	for _, m := range regexp.MustCompile(`(?m)(?:^| )steps/motion/\d+/([^/ ]+)\.mrc `).FindAllStringSubmatch(star, -1) {
		names = append(names, m[1])
	}
	return strings.Join(names, " ")
}

// extractParticles runs RELION's next program in the run's folder, and returns the STAR file that it writes.
func extractParticles(r *rig.Rig, run rig.Run) string {
	r.Helper()
	extract := exec.Command("relion_preprocess", "--i", "steps/star/0/micrographs.star", "--coord_dir", "steps/star/0/",
		"--coord_suffix", "_autopick.star", "--part_star", "particles.star", "--part_dir", "Extract/",
		"--extract", "--extract_size", "24")
	extract.Dir = run.Output
	if out, err := extract.CombinedOutput(); err != nil {
		r.Fatalf("%v: %s", err, out)
	}
	return r.Read(run.Output + "/particles.star")
}

func TestMoviesBecomeAStarFileThatRelionReads(t *testing.T) {
	rig.Need(t, "relion_run_motioncorr", "relion_autopick", "relion_preprocess")
	t.Parallel()
	r := rig.New(t)
	r.Dir = filepath.Dir(r.Write("my session/notes", ""))
	saveGain(r, "my gain.mrc")
	r.WriteMovie("in/a/grid 1.2.mrc", rig.GoodMovie)
	r.WriteMovie("in/b/broken.mrc", rig.CorruptMovie)
	run := startPreprocessing(r, "movie=in/*/*", "gain=my gain.mrc", "watch=yes", "update=1", "tasks.movie.settle=0.1s")
	lists := func(want string) {
		t.Helper()
		r.Await(run, "it lists "+want, func(rig.Run) bool { return listedMicrographs(r, run) == want })
	}
	lists("0_grid_1_2")
	r.WriteMovie("in/c/grid 1.2.tif", rig.GoodMovie)
	lists("0_grid_1_2 2_grid_1_2")
	r.WriteMovie("in/d/drift.tiff", rig.DriftingMovie)
	r.OK("stop-watching", run.Arg())
	run = r.Wait(run)
	if run.Counts.Failed != 1 || run.Tasks[1].State != api.Failed || run.Tasks[3].State != api.Rejected {
		t.Fatalf("%+v", run)
	}
	particles := extractParticles(r, run)
	for _, name := range []string{"0_grid_1_2", "2_grid_1_2"} {
		if got := strings.Count(particles, name+".mrcs"); got < rig.MovieParticles {
			t.Errorf("RELION extracted %d particles from %s", got, name)
		}
	}
	wantText(t, r.Read(run.Output+"/steps/motion/2/2_grid_1_2.star"), r.Path("in/c/grid 1.2.tif"), r.Path("my gain.mrc"))
	// The frames of a movie add up to about 600.
	if least := slices.Min(loadPlane(t, run.Output+"/steps/motion/0/0_grid_1_2.mrc")); least < 6000 {
		t.Errorf("the gain was not applied: a pixel has %.0f", least)
	}

	for _, c := range [][2]string{
		{"motion < 200", "0_grid_1_2 2_grid_1_2 3_drift"}, {"motion < 60", "0_grid_1_2 2_grid_1_2"},
		{"motion < 1", ""}, {"", "0_grid_1_2 2_grid_1_2 3_drift"},
	} {
		r.OK("set", run.Arg(), "keep_motion="+c[0])
		run = r.Wait(run)
		if got := listedMicrographs(r, run); got != c[1] {
			t.Errorf("with %q it lists %q: %+v", c[0], got, run)
		}
	}
	if slices.ContainsFunc(run.Tasks[:4], func(task api.Task) bool { return task.Attempts != 1 }) {
		t.Errorf("a movie was corrected again: %+v", run.Tasks[:4])
	}
}

func TestTheCTFFitIsJudgedAndReachesTheParticles(t *testing.T) {
	rig.Need(t, "relion_run_ctffind")
	t.Parallel()
	r := rig.New(t)
	r.Write("my bin/ctffind", ctffindStandIn)
	for i := range 3 {
		r.WriteMovie(fmt.Sprintf("in/m%d.mrc", i), rig.GoodMovie)
	}
	r.WriteMovie("in/m3.tif", rig.GoodMovie)
	// RELION itself takes both of these without an error.
	for name, lost := range map[string]int{"in/m2.mrc": 1000, "in/m3.tif": 200} {
		whole := r.Read(name)
		r.Write(name, whole[:len(whole)-lost])
	}
	run := r.Wait(startPreprocessing(r, "movie=in/*", "ctffind=my bin/ctffind"))
	if got := listedMicrographs(r, run); got != "0_m0" {
		t.Fatalf("it lists %q: %+v", got, run)
	}
	wantText(t, r.OK("why", run.Arg(), "motion:2"), "m2.mrc is cut short")
	wantText(t, r.OK("why", run.Arg(), "motion:3"), "m3.tif is a damaged TIFF")
	wantText(t, r.OK("why", run.Arg(), "ctf:1"), "resolution = 9")
	wantText(t, extractParticles(r, run), "12100.0", "11900.0")
	for _, path := range regexp.MustCompile(`steps/[^\s:]+`).FindAllString(r.Read(run.Output+"/steps/star/0/micrographs.star")+
		r.Read(run.Output+"/steps/star/0/corrected_micrographs.star"), -1) {
		if !r.Exists(run.Output + "/" + path) {
			t.Errorf("the STAR files name %s, which is missing", path)
		}
	}
}

func TestMoviesArePreprocessedOnAHostWithoutTheirFolder(t *testing.T) {
	rig.Need(t, "relion_run_motioncorr")
	t.Parallel()
	needRights(t)
	r := rig.New(t)
	saveGain(r, "gain.mrc")
	r.WriteMovie("in/a.tif", rig.GoodMovie)
	r.Serve("--no-local-worker")
	after(r, "mount -t tmpfs none "+r.Dir, "worker", "--join", r.Write(r.Home+"/token", r.OK("token")), "--host-id", "far")
	run := r.Wait(startPreprocessing(r, "movie=in/*", "gain=gain.mrc"))
	wantHealthy(r, run)
	wantText(t, extractParticles(r, run), "0_a.mrcs")
}
