package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/view/prefs"
	"drover/engine/api"
	"drover/engine/array"
	"drover/engine/home"
	"drover/engine/timeouts"
)

// withStoredHomes runs a test on a copy of each home that testdata/store-home has made.
func withStoredHomes(t *testing.T, test func(*testing.T, *rig.Rig)) {
	stored, _ := filepath.Glob("testdata/home-*")
	if len(stored) == 0 {
		t.Fatal("testdata has no home")
	}
	for _, dir := range stored {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			r := rig.New(t).With("DROVER_SLOTS=1")
			for from, to := range map[string]string{"home": r.Home, "work": r.Dir} {
				if err := os.CopyFS(to, os.DirFS(filepath.Join(dir, from))); err != nil {
					t.Fatal(err)
				}
			}
			test(t, r)
		})
	}
}

func TestAStoredHomeOpensWhole(t *testing.T) {
	t.Parallel()
	withStoredHomes(t, func(t *testing.T, r *rig.Rig) {
		if err := syscall.Rename(home.At(r.Home, "lab").State, stateOf(r)); err != nil {
			t.Fatal(err)
		}
		for i, want := range []struct {
			name             string
			state            api.State
			total, succeeded int
		}{
			{"greet", api.Succeeded, 2, 2}, {"flawed", api.Failed, 2, 1}, {"large", api.Succeeded, 10_000, 10_000},
			{"brief", api.Succeeded, 1, 1}, {"unfinished", api.Paused, 3, 1},
		} {
			run := r.Status(runNumber(i + 1))
			if run.Name != want.name || run.State != want.state || len(run.Tasks) != want.total || run.Counts.Succeeded != want.succeeded {
				t.Errorf("want %+v, got %+v", want, run.Report)
			}
		}
		wantText(t, r.OK("status", "1"), "who=Ångström")
		wantText(t, r.OK("why", "2", "1"), "code 3", "no input")
		wantTimeout(r, timeouts.Stall, "45m settings")
		wantTimeout(r, timeouts.Task, "2h panel", "--panel", "greet")
		wantTimeout(r, timeouts.Task, "3h live", "5")
		wantText(t, r.OK("profile", "list"), "cluster", "login.example.org")
		wantText(t, r.OK("run", "--dry-run", "--panel", "greet"), "Bragg")
		if p, err := prefs.Load(prefs.Path(r.Home)); err != nil || p.Width != 1400 || p.Theme != "dark" || p.Forms["greet"].Values["who"] != "Curie" {
			t.Errorf("the window remembers %+v: %v", p, err)
		}
		if next := r.Finish("command = 'true'"); next.ID != 6 {
			t.Errorf("the next run is %d", next.ID)
		}
	})
}

func TestAStoredHomesRunsGoOn(t *testing.T) {
	t.Parallel()
	needRights(t)
	withStoredHomes(t, func(t *testing.T, r *rig.Rig) {
		r.Write("go", "")
		for _, args := range [][]string{{"resume", "5"}, {"wait", "5"}, {"retry", "2"}, {"wait", "2"}} {
			if result := after(r, "hostname lab; mount --bind . /mnt", args...).Wait(); result.Code != 0 {
				t.Fatal(result)
			}
		}
		_, sum, err := array.Load[int64](r.Path("unfinished/merged/seven.npy"))
		if err != nil || !slices.Equal(sum, []int64{21}) || r.Read("starts") != "0\n1\n1\n2\n" {
			t.Errorf("the sum is %v (%v), after the starts %q", sum, err, r.Read("starts"))
		}
	})
}
