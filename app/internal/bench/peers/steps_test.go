package peers

import (
	"fmt"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"drover/app/internal/rig"
)

// Each step writes a file from that of the step before.
const threeSteps = `
tasks.item = { range = [1, %d] }
[[step]]
name    = "a"
command = "cp /dev/null {{out}}/a"
[[step]]
name    = "b"
command = "cp {{a.out}}/a {{out}}/b"
[[step]]
name    = "c"
command = "cp {{b.out}}/b {{out}}/c"
`

const snakefile = `
rule all:
    input: expand("c/{n}", n=range(%d))
rule a:
    output: "a/{n}"
    shell: "cp /dev/null {output}"
rule b:
    input: "a/{n}"
    output: "b/{n}"
    shell: "cp {input} {output}"
rule c:
    input: "b/{n}"
    output: "c/{n}"
    shell: "cp {input} {output}"
`

func BenchmarkSteps(b *testing.B) {
	const items = 1000
	t := newTable()
	defer t.Flush()
	var steps, plain, redo []time.Duration
	for range 3 {
		r := newRig(b)
		steps = append(steps, timed(func() { r.OK("run", r.Write("job.toml", fmt.Sprintf(threeSteps, items))) }))
		r.KillAll()
		redo = append(redo, timed(func() { r.OK("redo", "1", "job.toml") }))
		r.KillAll()
		plain = append(plain, cold(b, "run", "--count", strconv.Itoa(3*items), "--", "cp", "/dev/null", "{{out}}/a"))
	}
	ours, alone, again := rig.Percentile(steps, 50), rig.Percentile(plain, 50), rig.Percentile(redo, 50)
	t.row("3,000 plain tasks", "drover", ms(alone), "")
	t.row("3 steps of 1,000 items", "drover", ms(ours), "%.2fx the plain tasks (target: 2)", ratio(ours, alone))
	t.row("nothing to do", "drover redo", ms(again), "")
	if _, err := exec.LookPath("snakemake"); err != nil {
		b.Skip("snakemake is not installed")
	}
	r := newRig(b)
	r.Write("Snakefile", fmt.Sprintf(snakefile, items))
	snakemake := func() time.Duration {
		cmd := r.Program("snakemake", "--cores", "2", "--quiet", "--scheduler", "greedy")
		cmd.Dir = r.Dir
		cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+r.Path("cache"))
		return timed(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatal(err, string(out))
			}
		})
	}
	theirs := snakemake()
	t.row("3 steps of 1,000 items", "snakemake", ms(theirs), "%.1fx drover (target: 10)", ratio(theirs, ours))
	theirs = median(3, snakemake)
	t.row("nothing to do", "snakemake", ms(theirs), "%.1fx drover (target: 5)", ratio(theirs, again))
}

func BenchmarkManyItems(b *testing.B) {
	t := newTable()
	defer t.Flush()
	measure := func(items int) (took time.Duration, mib int) {
		r := newRig(b)
		defer r.KillAll()
		master := r.Serve()
		took = timed(func() {
			if out, err := r.Command("run", r.Write("job.toml", fmt.Sprintf(threeSteps, items))).CombinedOutput(); err != nil {
				b.Fatal(err, string(out))
			}
		})
		_, _ = fmt.Sscan(peakMemory(r, master), &mib)
		return took, mib
	}
	few, fewMiB := measure(10_000)
	many, manyMiB := measure(100_000)
	t.row("3 steps of 10,000 items", "drover", ms(few), "the master's peak is %d MiB", fewMiB)
	t.row("3 steps of 100,000 items", "drover", ms(many), "%.1fx the time; %d MiB, %.1fx the memory (target: 12)",
		ratio(many, few), manyMiB, float64(manyMiB)/float64(fewMiB))
}
