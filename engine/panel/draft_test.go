package panel

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const pasted = `mpirun -n 2 align --i "my movies/a.tif" --lr=1e-3 --seed {1..3} --mode fast --out res/a.mrc --use_own $HOME/x.txt 2>/dev/null`

func TestFilesAndNumbersAreProposed(t *testing.T) {
	var got []string
	for _, p := range Propose(pasted) {
		got = append(got, fmt.Sprint(p.Name, " ", p.Kind, " ", p.Default, " ", p.Output))
	}
	want := []string{
		"n number 2 false", "input file my movies/a.tif false", "lr number 1e-3 false", "seed list 1..3 false",
		"mode text fast false", "out file res/a.mrc true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
	for command, want := range map[string]string{
		pasted: "align", "cd x && python3 -u tools/train.py {{file}}": "train", "A=1 /bin/gmx mdrun": "gmx", "'": "",
	} {
		if got := Program(command); got != want {
			t.Errorf("%s runs %q", command, got)
		}
	}
}

func TestADraftKeepsWhatWasTyped(t *testing.T) {
	const typed = `# mine
command = "fit {{a}} --index 7 in.mrc" # why

# about a
[[field]]
name = "a" # short
default = "x"
help = """
[[field]]
# no comment"""

[env]
B = "c"
`
	d := Draft(typed)
	do := func(edited Draft, err error) {
		t.Helper()
		if _, mistake := Parse("p", string(edited)); err != nil || mistake != nil {
			t.Fatal(err, mistake, edited)
		}
		d = edited
	}
	field := func(i int) Field { fields, _ := d.Read(); return fields[i] }
	command, _ := d.Get("command")
	do(d.Adopt(Propose(command)[0]))
	do(d.SetField("index2", "label", `The "index"`))
	do(d.SetKind(field(1), List))
	do(d.SetField("index2", "default", "7, 8"))
	do(d.Move("index2", -1))
	if f := field(0); f.Label != `The "index"` || f.Kind != List || f.Default != "7, 8" || field(1).Name != "a" {
		t.Errorf("%s", d)
	}
	do(d.Move("index2", 1))
	do(d.Remove(field(1)))
	if d != typed {
		t.Errorf("%s", d)
	}
	do(d.Set("command", "fit {{a}}"))
	do(d.Set("stdin", "{{a}}"))
	if same, err := d.Remove(field(0)); err == nil || same != d {
		t.Errorf("a field that is still needed was removed: %s", same)
	}
}

func TestAFilledFormBecomesAPanel(t *testing.T) {
	text, err := os.ReadFile("../../assets/panels/command.toml")
	if err != nil {
		t.Fatal(err)
	}
	d, _ := Draft(text).Filled("Count", map[string]string{
		"command": "wc {{file}}", "file": "*.txt", "at_end": "cat {{first.list}}", "strict": "false",
	})
	p, err := Parse("count", string(d))
	if err != nil || len(p.Fields) != 2 || p.Fields[0].Default != "*.txt" || !strings.Contains(string(d), `"end"`) {
		t.Errorf("%v\n%s", err, d)
	}
}

func FuzzPropose(f *testing.F) {
	f.Add(pasted)
	f.Add("a -é=1 <in.txt >out b=`c 2`")
	f.Fuzz(func(t *testing.T, command string) {
		Program(command)
		d, _ := Draft("").Set("command", command)
		command, _ = d.Get("command")
		for _, p := range Propose(command) {
			edited, err := d.Adopt(p)
			if _, unreadable := edited.Read(); err != nil || unreadable != nil {
				t.Fatal(err, unreadable, edited)
			}
		}
	})
}
