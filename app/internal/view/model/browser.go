package model

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/panel"
)

const (
	// maxEntries bounds what is listed of one folder.
	maxEntries = 200_000
	// EntryHeight is that of a row, in points.
	EntryHeight = 26
	// Sizes and dates are read for three pages of this many entries, around those in view.
	detailPage = 64
)

// A Browser picks a path on this machine. Fyne's own file dialog reads folders on the UI thread,
// so a slow network disk would freeze the window.
type Browser struct {
	*App
	listing
	Title string
	// Kind is Folder, Glob, or any other kind for one file.
	Kind panel.Kind
	// Place and Name are the folder and the file or pattern, as typed.
	Place, Name string
	// None is shown when there are no entries.
	None   string
	Choose view.Action
	Scroll view.Scroll
	// Cursor is the entry that the arrow keys have reached, or -1.
	Cursor int
	// Details holds the sizes and dates that have been read, by path.
	Details map[string]fs.FileInfo
	// Picked holds the files in the folder that a pattern matches.
	Picked map[string]bool

	saving   bool
	done     func(file string)
	listed   async.Value[string, listing]
	detailed async.Value[placed[int], map[string]fs.FileInfo]
	matched  async.Value[placed[string], map[string]bool]
	// ticked is the pattern that Picked was last turned into.
	ticked string
}

// placed is something that belongs to one folder.
type placed[T comparable] struct {
	dir  string
	what T
}

type listing struct {
	Dir     string
	Entries []Entry
	// types holds the commonest endings of the files' names.
	types []string
}

// An Entry is a file or a folder.
type Entry struct {
	Name  string
	IsDir bool
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// list reads the nearest folder that exists, and puts its subfolders first.
func list(place string) (listing, error) {
	if rest, ok := strings.CutPrefix(place, "~"); ok {
		userHome, _ := os.UserHomeDir()
		place = userHome + rest
	}
	l := listing{Dir: filepath.Join("/", place)}
	for l.Dir != "/" && !isDir(l.Dir) {
		l.Dir = filepath.Dir(l.Dir)
	}
	folder, err := os.Open(l.Dir)
	if err != nil {
		return l, err
	}
	defer folder.Close()
	found, _ := folder.ReadDir(maxEntries) // what could be read is shown
	slices.SortFunc(found, func(a, b os.DirEntry) int { return view.Natural(a.Name(), b.Name()) })
	var files []Entry
	counts := map[string]int{}
	for _, e := range found {
		switch {
		case strings.HasPrefix(e.Name(), "."):
		case e.IsDir(), e.Type()&os.ModeSymlink != 0 && isDir(filepath.Join(l.Dir, e.Name())):
			l.Entries = append(l.Entries, Entry{e.Name(), true})
		default:
			files = append(files, Entry{e.Name(), false})
			counts[filepath.Ext(e.Name())]++
		}
	}
	l.Entries = append(l.Entries, files...)
	l.types = slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	l.types = l.types[:min(len(l.types), 4)]
	return l, nil
}

func (l listing) details(_ context.Context, page placed[int]) (map[string]fs.FileInfo, error) {
	found := map[string]fs.FileInfo{}
	for i := max(0, page.what-1) * detailPage; i < min((page.what+2)*detailPage, len(l.Entries)); i++ {
		path := filepath.Join(l.Dir, l.Entries[i].Name)
		if info, err := os.Stat(path); err == nil {
			found[path] = info
		}
	}
	return found, nil
}

func (l listing) matches(_ context.Context, pattern placed[string]) (map[string]bool, error) {
	found := map[string]bool{}
	for _, e := range l.Entries {
		if is, _ := doublestar.Match(pattern.what, e.Name); is && !e.IsDir {
			found[e.Name] = true
		}
	}
	return found, nil
}

// Update lists the folder that is typed.
func (b *Browser) Update() {
	got := b.listed.Get(b.loop, b.Place, 0, local(list))
	b.listing = got.Value
	b.Cursor = min(b.Cursor, len(b.Entries)-1)
	b.None = cmp.Or(message(got.Err), "This folder is empty.")
	page := placed[int]{b.Dir, int(b.Scroll.Offset) / EntryHeight / detailPage}
	b.Details = b.detailed.Get(b.loop, page, 0, b.details).Value
	dir := b.Dir
	if b.Kind == panel.Glob {
		dir = view.Exactly(dir)
	}
	if b.Kind == panel.Glob && b.Name != b.ticked {
		b.Picked, b.ticked = b.matched.Get(b.loop, placed[string]{b.Dir, b.Name}, 0, b.matches).Value, "\x00"
	}
	b.Choose = view.Action{Label: "Choose", Kind: view.Primary}
	if b.saving {
		b.Choose.Label = "Save"
	}
	if got.Current && (b.Name != "" || b.Kind == panel.Folder) {
		b.Choose.Do = func() { b.done(view.Resolve(dir, b.Name)) }
	}
}

// Enter goes to a folder.
func (b *Browser) Enter(dir string) {
	b.Place, b.Cursor = dir, -1
	b.Scroll = view.Scroll{}
	if !b.saving {
		b.Name, b.Picked, b.ticked = "", nil, ""
	}
}

// Up goes to the folder above.
func (b *Browser) Up() { b.Enter(filepath.Dir(b.Dir)) }

// Step moves the cursor. Where one file is wanted, it selects the file that it reaches.
func (b *Browser) Step(by int) {
	if len(b.Entries) == 0 {
		return
	}
	if b.Cursor < 0 && b.Name != "" {
		b.Cursor = slices.IndexFunc(b.Entries, func(e Entry) bool { return e.Name == b.Name })
	}
	b.Cursor = min(max(b.Cursor+by, 0), len(b.Entries)-1)
	b.Scroll.Reveal(float64(b.Cursor*EntryHeight), EntryHeight)
	if e := b.Entries[b.Cursor]; !e.IsDir && b.Kind != panel.Glob && b.Kind != panel.Folder {
		b.Name = e.Name
	}
}

// Types offers to take all files with one ending.
func (b *Browser) Types() []view.Action {
	return view.Map(b.types, func(ending string) view.Action {
		return view.Choice(strings.TrimSpace("All "+ending), &b.Name, "*"+view.Exactly(ending))
	})
}

// tick adds a file to those that are picked, or takes it out.
func (b *Browser) tick(name string) {
	picked := map[string]bool{}
	maps.Copy(picked, b.Picked)
	if picked[name] = !picked[name]; !picked[name] {
		delete(picked, name)
	}
	b.Picked, b.Name = picked, ""
	if len(picked) > 0 {
		paths := view.Map(slices.SortedFunc(maps.Keys(picked), view.Natural), func(name string) string { return "/" + name })
		b.Name = view.GlobOf(paths)[1:]
	}
	b.ticked = b.Name
}

// Row returns what a click on entry i does. A click on the one selected file calls submit.
func (b *Browser) Row(i int, submit func()) (row view.Action) {
	switch e := b.Entries[i]; {
	case e.IsDir:
		dir := filepath.Join(b.Dir, e.Name)
		row.Do = func() { b.Enter(dir) }
	case b.Kind == panel.Folder:
	case b.Kind == panel.Glob:
		row.Selected = b.Picked[e.Name]
		row.Do = func() { b.Cursor = i; b.tick(e.Name) }
	case e.Name == b.Name:
		row = view.Action{Selected: true, Do: submit}
	default:
		row.Do = func() { b.Name, b.Cursor = e.Name, i }
	}
	return row
}
