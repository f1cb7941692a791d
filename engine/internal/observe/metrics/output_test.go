package metrics

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"drover/engine/internal/observe/progress"
	"drover/engine/internal/observe/series"
)

// An attempt is a reader behind a parser, as in a supervisor.
type attempt struct {
	*Reader
	parser *progress.Parser
	clock  time.Time
}

func newAttempt(t testing.TB, c Config) *attempt {
	t.Helper()
	r, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	a := &attempt{Reader: r, clock: time.Now()}
	r.now = func() time.Time { return a.clock }
	a.parser, _ = progress.New("", "")
	a.parser.Listen(r)
	r.IgnoreExisting(false)
	return a
}

func (a *attempt) print(format string, args ...any) {
	a.parser.Feed(progress.Stdout, fmt.Appendf(nil, format, args...))
	a.parser.Status()
}

func (a *attempt) exit(succeeded bool) {
	a.parser.Flush()
	a.Finish(succeeded)
}

// String lists the metrics, with the number of reports of those that have several.
func (a *attempt) String() string {
	var words []string
	for _, m := range a.Metrics() {
		word := fmt.Sprintf("%s=%.7g", m.Name, m.Value)
		if m.Reports > 1 {
			word += fmt.Sprint("×", m.Reports)
		}
		words = append(words, word)
	}
	return strings.Join(words, ", ")
}

func (a *attempt) want(t *testing.T, want string) {
	t.Helper()
	if got := a.String(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func epochBar(epoch, step int, values string) string {
	return fmt.Sprintf("\rEpoch %d:  %d%%|##  | %d/2 [00:01<00:01,  2.00it/s, v_num=0, %s]", epoch, 50*step, step, values)
}

const validationBar = "\n\rValidation DataLoader 0: 100%|####| 2/2 [00:00<00:00, 9.00it/s]\x1b[A"

var outputs = map[string]string{
	"drover: metric loss=0.31 acc=.9 epoch=3 F1@5=1e-3 x=oops\n":       "loss=0.31, acc=0.9, epoch=3, F1@5=0.001",
	"[rank0] drover: metric loss=1\nloss=2 a=3\n":                      "loss=1, a=3",
	"epoch=3 loss=0.31, lr = 1e-3 | acc: 93.5% n=7":                    "loss=0.31, lr=0.001, acc=93.5, n=7",
	"\x1b[32mloss\x1b[0m:0.5\r\nloss: 0.5\r\n":                         "loss=0.5×2",
	"a=nan b: -inf c=Infinity d=nano e: info\n":                        "a=NaN, b=-Inf, c=+Inf",
	"loss=tensor(0.25, grad_fn=<X>) acc: np.float64(0.5) n: 1,234\n":   "loss=0.25, acc=0.5, n=1234",
	"Train Epoch: 1 [0/64 (0%)]\tLoss: 0.7\nTest set: Average loss: 2": "Loss=0.7, Average loss=2",
	"Accuracy: 59/64 (92%)\n":                                          "Accuracy=92.1875",
	"INFO train loss=1 val loss=2 best val_loss: 3 done val_acc: 4\n":  "train loss=1, val loss=2, best val_loss=3, val_acc=4",
	"{'loss': '0.6896', 'epoch': '0.5', 'n': 1, 'shape': [3,224]}\n":   "loss=0.6896, n=1",
	`x=1 {"val": {"acc": 0.5, "loss": NaN}, "msg": "y=2", "b":7} z=3`:  "x=1, val/acc=0.5, val/loss=NaN, b=7, z=3",
	"{\n  \"acc\": 0.5,\n  \"n\": 3\n}\n":                              "acc=0.5, n=3",

	"time: 0:00:13.11 flops=0GF date: 2026-03-02 day: 12/25 at 10:30 v=1.2.3 addr=10.0.0.1\n":   "",
	"on localhost:29500, cuda:0, port=80, Process id: 12, a.py:20: x, CUDA_VISIBLE_DEVICES=0\n": "",
	"Linear(in_features=4, eps=1e-05) --lr=0.1 http://x/?a=1&b=2 gpus=0,1 hp_metric=-1\n":       "",
	"Found: 3 files\nTime: 1.5 1.5 100.0\ntrain:  42%|##  | 42/100 [00:10<00:13,  4.20it/s]":    "",

	// A bar's value counts when it changes, and after a validation also when it does not.
	epochBar(0, 1, "loss=2") + epochBar(0, 2, "loss=2") + validationBar + epochBar(0, 2, "loss=2, val_acc=0.1") +
		epochBar(1, 1, "loss=1, val_acc=0.1") + epochBar(1, 2, "loss=1, val_acc=0.1"): "loss=1×2, val_acc=0.1",
	epochBar(0, 2, "val_acc=0.1") + epochBar(1, 2, "val_acc=0.1") + validationBar + epochBar(1, 2, "val_acc=0.1") +
		epochBar(2, 0, "val_acc=0.1") + epochBar(2, 1, "val_acc=0.1"): "val_acc=0.1×2",
	"\r 1/2 ━━━━ 1s 9ms/step - loss: 0.5\r 2/2 ━━━━ 1s 9ms/step - loss: 0.5 - val_loss: 3\nEpoch 2/2\n" +
		"\r 1/2 ━━━━ 1s 9ms/step - loss: 0.4\r 2/2 ━━━━ 1s 9ms/step - loss: 0.4 - val_loss: 3\n": "loss=0.4×2, val_loss=3×2",
	strings.Repeat("Epoch 0/8 ━━━━ 3/10 0:00:01 • 0:00:02 9.00it/s v_num: 0.000 val_loss:\n"+
		strings.Repeat(" ", 50)+"0.250\n", 2): "val_loss=0.25",
	"\rstep 1 loss=0.5\rstep 2 loss=0.5\r   \rloss: 0.25\n\r   \rloss: 0.25\n": "loss=0.25×2",

	"               (ns/day)    (hour/ns)\nPerformance:       35.120        0.683\n": "ns/day=35.12",
	"#\"Step\"\t\"Temperature (K)\"\t\"Speed (ns/day)\"\n5\t290\t0\n10\t300\t41.5\n": "Temperature (K)=300×2, ns/day=41.5",
	"Info: TIMESTEP    2\nInfo: Benchmark time: 8 CPUs 0.04 s/step 0.25 days/ns 171 MB memory\n" +
		"TIMING: 500  CPU: 9.5, 0.019/step  Wall: 10.5, 0.02/step, 1.2 hours remaining\n": "ns/day=8.64×2",
	"PERFORMANCE: 5000  averaging 115.8 ns/day, 0.0015 sec/step\n": "ns/day=115.8",
	amberTimings: "ns/day=74.5",
	" CurrentResolution= 12.5 Angstroms, which\n Auto-refine: Resolution= 12.5 (no gain for 1 iter)\n" +
		" Auto-refine: + Final resolution (without masking) is: 4.2\n": "resolution=4.2×2",
}

const amberTimings = `| Total steps:    500000 | Completed:    250000 ( 50.0%) | Remaining:    250000
| Average timings for last   20000 steps:
|     Elapsed(s) =      48.00 Per Step(ms) =       2.40
|         ns/day =      72.00   seconds/ns =    1200.00
| Average timings for all steps:
|         ns/day =      74.50   seconds/ns =    1159.73
`

func TestOutputIsReadAlikeHoweverItIsCut(t *testing.T) {
	for output, want := range outputs {
		for _, size := range []int{1, 7, len(output)} {
			a := newAttempt(t, Config{})
			for piece := range slices.Chunk([]byte(output), size) {
				a.print("%s", piece)
			}
			if a.exit(true); a.String() != want {
				t.Errorf("%q in pieces of %d gave %q, not %q", output, size, a, want)
			}
		}
	}
}

func TestAPatternHasItsNameToItself(t *testing.T) {
	a := newAttempt(t, Config{Main: "val/loss", Patterns: []Pattern{{Name: "fit", Expression: `fit to (?P<value>[0-9.]+) A`}}})
	a.print("fit=9\nfit to 3.5 A\nval_loss=1\n")
	a.want(t, "fit=3.5, val/loss=1")
	a.print("fit to nan A\n")
	a.want(t, "fit=NaN×2, val/loss=1")
	if _, err := New(Config{Patterns: []Pattern{{Name: "x", Expression: `\d+`}}}); err == nil {
		t.Error("a pattern without a value was accepted")
	}
}

func TestTheSpeedOfASimulationIsLive(t *testing.T) {
	for start, step := range map[string]string{
		"50000 steps,    100.0 ps.\n": "\rimb F  2%% step %[1]d, remaining wall clock time:    12 s   \r",
		"#\"Step\",\"Time (ps)\"\n":   "%d,%d\n",
	} {
		a := newAttempt(t, Config{})
		a.print("%s", start)
		for i := 1; i <= 3; i++ {
			a.clock = a.clock.Add(time.Second)
			a.print(step, 500*i, i)
		}
		a.want(t, "ns/day=86.4×2")
	}
}

func TestGuessesCrowdNothingOut(t *testing.T) {
	a := newAttempt(t, Config{Main: "q"})
	for i := range 3 * MaxNames {
		a.print("setting%d=1\n", i)
	}
	a.print("energy=1\nenergy=2\n")
	for i := range 3 * MaxNames {
		a.print("layer%d=1 layer%[1]d=2\n", i)
	}
	a.print("loss=1\n")
	if got := a.String(); !strings.HasPrefix(got, "layer") && !strings.HasPrefix(got, "energy=2") || !strings.HasSuffix(got, "loss=1") {
		t.Error(got)
	}
	for i := range 3 * MaxNames {
		a.print("drover: metric own%d=1\n", i)
	}
	a.print("q=5 loss=2\n")
	if got := a.String(); len(a.Metrics()) != MaxNames || strings.Count(got, "own") != MaxNames-1 || !strings.HasSuffix(got, "q=5") {
		t.Error(got)
	}
}

func TestAFloodLosesNoStatedValueAndNoLastOne(t *testing.T) {
	for _, noise := range []string{"nothing to see here\n", "t=1.5 derivative: 2.5\n"} {
		for _, size := range []int{4099, 70_001, 300_007} {
			var output strings.Builder
			for i := 1; i <= 90; i++ {
				fmt.Fprintf(&output, "drover: progress %d/90\ndrover: metric own=%[1]d\nscore=%[1]d\nfit to %[1]d A\n", i)
				output.WriteString(strings.Repeat(noise, 2000+i))
			}
			output.WriteString(strings.Repeat(noise, 20_000))
			a := newAttempt(t, Config{Main: "score", Patterns: []Pattern{{Name: "fit", Expression: `fit to (?P<value>\d+)`}}})
			for piece := range slices.Chunk([]byte(output.String()), size) {
				a.parser.Feed(progress.Stdout, piece)
			}
			a.exit(true)
			for _, name := range []string{"own", "score", "fit"} {
				m, _ := series.Find(a.Metrics(), name)
				if m.Value != 90 || m.Reports != 90 || !slices.Equal(m.AtProgress, []float32{10, 30}) {
					t.Errorf("among %q in pieces of %d: %+v", noise, size, m)
				}
			}
		}
	}
}

func TestRungsAreForgottenWhenABarWasNotTheWholeTask(t *testing.T) {
	a := newAttempt(t, Config{})
	for _, step := range []int{1, 5, 9, 10, 0} {
		a.print("\r%d%%|#| %d/10 [00:01<00:01, 2it/s, loss=%[2]d]", 10*step, step)
	}
	if m := a.Metrics()[0]; m.Reports != 5 || len(m.AtProgress) > 0 {
		t.Errorf("%+v", m)
	}
}

func FuzzOutput(f *testing.F) {
	for output := range outputs {
		f.Add(output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		a := newAttempt(t, Config{})
		a.print("%s", output)
		a.exit(true)
		for _, m := range a.Metrics() {
			if !isName(m.Name) || m.Reports < 1 {
				t.Errorf("%+v", m)
			}
		}
	})
}
