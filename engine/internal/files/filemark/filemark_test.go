package filemark

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drover/engine/runfile"
)

func TestWhatCountsAsAChange(t *testing.T) {
	large := strings.Repeat("x", 3*endSize)
	for name, c := range map[string]struct {
		// The file has the text before when the attempt starts, during at its end, and after for the redo.
		before, during, after string
		file                  runfile.File
		want                  bool
	}{
		"written anew":           {before: "a", after: "a"},
		"edited":                 {before: "a", after: "b", want: true},
		"an output":              {before: "a", during: "bb", after: "c"},
		"a script edited early":  {before: "a", during: "b", file: runfile.File{Declared: true}, want: true},
		"large, and later":       {before: large, after: large, want: true},
		"large, and untouched":   {before: large},
		"in a folder":            {before: "a", after: "b", file: runfile.File{Folder: true}, want: true},
		"in a folder of outputs": {before: "a", during: "bb", after: "c", file: runfile.File{Folder: true}},
	} {
		dir := t.TempDir()
		path, over := filepath.Join(dir, "f"), time.Now().Add(time.Hour)
		write := func(text string) bool { return text != "" && os.WriteFile(path, []byte(text), 0o600) == nil }
		c.file.Path = path
		if c.file.Folder {
			c.file.Path = dir
		}
		files := []runfile.File{c.file, {Path: path + ".missing"}}
		write(c.before)
		watch := Begin(files, "")
		write(c.during)
		marks := watch.End()
		if write(c.after) {
			_ = os.Chtimes(path, time.Time{}, over.Add(time.Hour))
		}
		if _, got := (Disk{}).Changed(files, marks, over); got != c.want {
			t.Errorf("%s: changed is %v", name, got)
		}
	}
}
