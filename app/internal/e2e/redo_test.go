package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
)

// A pipeline is the model of a run file and its inputs, as a user edits them.
type pipeline struct {
	// items holds the content of each input file, by its name.
	items map[string]int
	// The script of the first step adds offset, the second step multiplies by factor, and keeps sizes up to limit.
	offset, factor, limit int
	// remark stands in a comment, and in a timeout.
	remark int
	// summed says that there is a last step.
	summed bool
}

func (p pipeline) write(r *rig.Rig) {
	entries, _ := os.ReadDir(r.Path("in"))
	for _, entry := range entries {
		_ = os.Remove(r.Path("in/" + entry.Name()))
	}
	for name, n := range p.items {
		r.Write("in/"+name, fmt.Sprint(n))
	}
	r.Write("add.sh", fmt.Sprintf(`n=$(($(cat "$1") + %d)); echo $n >> "$2/n"; echo "drover: metric size=$n"`, p.offset))
	text := fmt.Sprintf(`# %[1]d
resources.gpus = 0
timeouts.task = "%[1]dh"
tasks.item = { glob = "in/*" }
[[step]]
name    = "add"
command = "echo add-{{item.name}} >> starts; sh add.sh {{item}} {{out}} # %[1]d"
keep    = "size <= %d"
[[step]]
name    = "scale"
command = "echo scale-{{item.name}} >> starts; echo {{item.name}}=$((%d * $(cat {{add.out}}/n))) >> {{out}}/n"
`, p.remark, p.limit, p.factor)
	if p.summed {
		text += `[[step]]
name    = "sum"
per     = []
command = "echo sum >> starts; sed 's,$,/n,' {{scale.list}} | xargs -r cat | sort | xargs >> {{out}}/all"
`
	}
	r.Write("job.toml", text)
}

// A ledger says what each result was made from, and so what has to run.
type ledger struct {
	made map[string]string
	// runs counts each task's runs, which tells its results apart.
	runs map[string]int
}

// update returns the tasks that a perfect redo would start, and the sum that a fresh run would give.
func (l ledger) update(p pipeline) (starts, sum string) {
	var started, terms, basis []string
	need := func(task string, from ...any) {
		if l.made[task] != fmt.Sprint(from...) {
			l.made[task], started = fmt.Sprint(from...), append(started, task)
			l.runs[task]++
		}
	}
	// What a redo finds gone or changed is set aside, also where a cut-off keeps it from running again for now.
	for task, from := range l.made {
		step, item, _ := strings.Cut(task, "-")
		_, there := p.items[item]
		if task == "sum" && !p.summed || task != "sum" && !there || step == "scale" && !strings.HasPrefix(from, fmt.Sprint(p.factor, " ")) {
			delete(l.made, task)
		}
	}
	for _, item := range slices.Sorted(maps.Keys(p.items)) {
		need("add-"+item, p.items[item], p.offset)
		if size := p.items[item] + p.offset; size <= p.limit {
			need("scale-"+item, p.factor, l.runs["add-"+item])
			terms, basis = append(terms, fmt.Sprint(item, "=", p.factor*size)), append(basis, fmt.Sprint(item, l.runs["scale-"+item]))
		}
	}
	if p.summed {
		need("sum", basis)
	}
	slices.Sort(started)
	return strings.Join(started, " "), strings.Join(terms, " ") + "\n"
}

func (p *pipeline) edit(random *rand.Rand) {
	item := string(rune('a' + random.IntN(5)))
	switch random.IntN(8) {
	case 0, 1:
		p.items[item] = random.IntN(6)
	case 2:
		if len(p.items) > 1 {
			delete(p.items, item)
		}
	case 3:
		p.offset = random.IntN(3)
	case 4:
		p.factor = 1 + random.IntN(3)
	case 5:
		p.limit = random.IntN(9)
	case 6:
		p.remark++
	case 7:
		p.summed = !p.summed || random.IntN(2) == 0
	}
}

// TestAnyEditsAndKillsEndAsAFreshRunWould also checks that nothing ran that did not have to.
func TestAnyEditsAndKillsEndAsAFreshRunWould(t *testing.T) {
	t.Parallel()
	for seed := range 4 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, random := rig.New(t), seeded(t.Name())
			p := pipeline{items: map[string]int{"a": 1, "b": 4, "c": 5}, factor: 1, limit: 4, remark: 1, summed: true}
			want, master := ledger{map[string]string{}, map[string]int{}}, r.Serve()
			p.write(r)
			run := r.Submit(r.Read("job.toml"))
			for round := range 20 {
				// The master dies after some of the tasks have started, perhaps while folders are being set aside.
				starts, sum := want.update(p)
				if some := random.IntN(len(strings.Fields(starts)) + 1); random.IntN(2) == 0 {
					r.Until("some tasks have started", func() bool { return len(strings.Fields(r.Read("starts"))) >= some })
					master.Stop(syscall.SIGKILL)
					master = r.Serve()
				}
				run = r.Wait(run)
				got, started := r.Read(run.Output+"/steps/sum/0/all"), takeStarts(r)
				if run.State != api.Succeeded || started != starts || p.summed && got != sum || !p.summed && got != "" {
					t.Fatalf("in round %d of %+v:\n%q started, want %q\nthe sum is %q, want %q\n%+v", round, p, started, starts, got, sum, run)
				}
				for range 1 + random.IntN(3) {
					p.edit(random)
				}
				p.write(r)
				r.OK("redo", "--detach", "1", "job.toml")
			}
			r.Wait(run)
			fresh := r.Finish(r.Read("job.toml"))
			if a, b := results(r, run), results(r, fresh); !slices.Equal(a, b) {
				t.Errorf("the results are %q, and a fresh run's %q", a, b)
			}
		})
	}
}

// results lists what the tasks that count have written, sorted.
func results(r *rig.Rig, run rig.Run) (all []string) {
	for _, task := range r.Status(run).Tasks {
		if dir := run.Output + "/" + task.Dir(); task.State == api.Succeeded {
			all = append(all, task.Step+" "+task.Label+" "+r.Read(dir+"/n")+r.Read(dir+"/all"))
		}
	}
	slices.Sort(all)
	return all
}
