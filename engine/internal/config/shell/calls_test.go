package shell

import "testing"

func FuzzCalls(f *testing.F) {
	f.Add(`cd ~/a && python "$X/b c.py" ${Y:-z} <(cat $(ls)) $1 ${#a[@]}`)
	f.Fuzz(func(t *testing.T, script string) {
		for _, words := range Calls(script, func(name string) string { return name }) {
			if len(words) == 0 {
				t.Error("a command has no words")
			}
		}
	})
}
