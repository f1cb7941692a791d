package panel_test

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"drover/engine/panel"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

const sweep = `# Kept by hand.
command = "echo {{rate}} {{mode}} {{data}}"

[timeouts]
task = "1h"  # the queue's limit

[[field]]
name = "rate"
kind = "list"
min = 0
default = [0.1, 1e-3]

[[field]]
name = "mode"
kind = "choice"
choices = ["fast", "exact"]

[[field]]
name = "data"
kind = "folder"
`

func newStore(t *testing.T) *panel.Store {
	return panel.NewStore(t.TempDir()+"/panels", fstest.MapFS{"sweep.toml": {Data: []byte(sweep)}})
}

func TestAFormBecomesARunAndBack(t *testing.T) {
	p, err := panel.Parse("sweep", sweep)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	load := func(values map[string]string) (*runfile.Job, error) {
		src, err := p.Source(values, dir)
		if err != nil {
			return nil, err
		}
		return runfile.Load(src, newStore(t))
	}
	job, err := load(map[string]string{"data": ".", "mode": "exact"})
	if err != nil || job.Name != "sweep" || job.Display(1) != "echo 1e-3 exact "+dir {
		t.Fatalf("got %+v, %v", job, err)
	}
	if got, err := p.Values(job.Text); err != nil || !maps.Equal(got, map[string]string{"rate": "0.1, 1e-3", "mode": "exact", "data": dir}) {
		t.Errorf("recovered %q, %v", got, err)
	}
	for _, c := range [][2]string{{"data", ""}, {"data", "gone"}, {"rate", "1, -1"}, {"rate", "x"}, {"mode", "fsat"}} {
		values := map[string]string{"data": "."}
		values[c[0]] = c[1]
		_, err := load(values)
		if e, ok := errors.AsType[*runfile.Error](err); !ok || e.Key != c[0] {
			t.Errorf("%s = %q: got %#v", c[0], c[1], err)
		}
	}
}

func TestParseNamesTheLine(t *testing.T) {
	for _, c := range [][3]string{
		{"{{mode}}", "{{mdoe}}", "p.toml:2: unknown placeholder"},
		{`"choice"`, `"chioce"`, `p.toml:15: unknown kind "chioce" (did you mean "choice"?)`},
		{"min = 0", "min = 1", "p.toml:11: the default"},
		{`name = "data"`, `name = "mode"`, "two fields"},
	} {
		if _, err := panel.Parse("p", strings.Replace(sweep, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}

func TestTimeoutsChangeInPlace(t *testing.T) {
	s := newStore(t)
	if err := s.SetTimeouts("sweep", timeouts.Values{timeouts.Task: 2 * time.Hour, timeouts.Stall: timeouts.Off}, nil); err != nil {
		t.Fatal(err)
	}
	want := strings.Replace(sweep, `task = "1h"`, "stall = \"off\"\ntask = \"2h\"", 1)
	if d := s.List()[0]; d.Text != want || !d.Changed {
		t.Errorf("got %+v", d)
	}
	if err := s.SetTimeouts("sweep", timeouts.Values{timeouts.Task: time.Hour}, []timeouts.Name{timeouts.Stall}); err != nil || s.List()[0].Changed {
		t.Errorf("undoing the change: %v, %+v", err, s.List())
	}
	if err := s.SetTimeouts("new", timeouts.Values{timeouts.Task: time.Second}, nil); err != nil {
		t.Fatal(err)
	}
	if got, err := s.Timeouts("new"); err != nil || !maps.Equal(got, timeouts.Values{timeouts.Task: time.Second}) {
		t.Errorf("a new namespace has %v, %v", got, err)
	}
}

func TestSaveAndDelete(t *testing.T) {
	s := newStore(t)
	if s.Save("../x", sweep) == nil || s.Save("x", "comand = 1") == nil || s.Delete("sweep") == nil {
		t.Error("a bad name, a bad text or deleting a bundled panel was accepted")
	}
	if err := errors.Join(s.Save("sweep", "command = 'true'"), s.Delete("sweep")); err != nil {
		t.Fatal(err)
	}
	if text, _ := s.Text("sweep"); text != sweep {
		t.Errorf("after deleting the copy: %q", text)
	}
}

const twoWays = `
[unless.many]
command = "echo one {{one}}"

[[when.many.step]]
name = "say"
command = "echo many {{many}}"

[[field]]
name = "one"
unless = "many"

[[field]]
name = "many"
kind = "list"
optional = true

[[field]]
name = "keep"
key = "step.say.keep"
when = "many"
default = "x < 1"
`

func TestPartsOfAPanelDependOnAField(t *testing.T) {
	p, err := panel.Parse("two", twoWays)
	if err != nil || !p.Runnable {
		t.Fatalf("%+v, %v", p, err)
	}
	store := panel.NewStore(t.TempDir(), fstest.MapFS{"two.toml": {Data: []byte(twoWays)}})
	for _, c := range []struct{ one, many, keep, want string }{
		{"a", "", "x < 1", "echo one"},
		{"", "b, c", "x < 2", "echo many"},
		{"", "", "x < 1", "one needs a value"},
		{"a", "b", "x < 1", "one is not used with many"},
		{"a", "", "x < 2", "keep is used only with many"},
	} {
		values := map[string]string{"one": c.one, "many": c.many, "keep": c.keep}
		src, _ := p.Source(values, t.TempDir())
		job, err := runfile.Load(src, store)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: %v", c, err)
			}
			continue
		}
		got, _ := p.Values(job.Text)
		if !strings.Contains(job.Text, c.want) || strings.Count(job.Text, "echo") != 1 || !maps.Equal(got, values) {
			t.Errorf("%+v: recovered %q from:\n%s", c, got, job.Text)
		}
	}
	for _, c := range [][3]string{
		{"{{many}}", "{{mnay}}", "p.toml:7: unknown placeholder"},
		{"[unless.many]", "[unless.mny]", `"mny" is none (did you mean "many"?)`},
		{`unless = "many"`, `unless = "keep"`, "a field that has neither"},
	} {
		if _, err := panel.Parse("p", strings.Replace(twoWays, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}
