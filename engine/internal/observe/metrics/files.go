package metrics

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The limits of the search in an attempt's folder.
const (
	maxFolderDepth = 6
	maxEntries     = 10_000
	maxFiles       = 128
)

// A mode says how far files are read.
type mode int

const (
	// polling reads a little, so that the attempt's output does not wait.
	polling mode = iota
	catchingUp
	// closing also takes a last line that has no end.
	closing
)

// budget is the most bytes that are read from all files at one time.
func (m mode) budget() int {
	if m == polling {
		return 4 << 20
	}
	return 256 << 20
}

// files follows the files in which an attempt may report.
type files struct {
	folder string
	// given are those that the run file names, and found the others, by their paths.
	given []*file
	found map[string]*file
	// trainer follows the newest trainer_state.json. Each checkpoint has one, with the whole history so far.
	trainer *file
	// held has been read, but not yet entered.
	held []batch
}

func (fs *files) add(path string, from source, newParser func() parser) {
	fs.given = append(fs.given, &file{path: path, source: from, newParser: newParser})
}

// discover searches the folder, nearest files first. It follows no links to folders.
func (fs *files) discover() {
	if fs.folder == "" {
		return
	}
	var states []string
	folders, left := []string{fs.folder}, maxEntries
	for depth := 0; depth <= maxFolderDepth && len(folders) > 0; depth++ {
		var next []string
		for _, folder := range folders {
			// One folder with a great many files must leave room for the others.
			entries := list(folder, left/2)
			left -= len(entries) + 1
			for _, entry := range entries {
				switch name := entry.Name(); {
				case name[0] == '.':
				case entry.IsDir():
					next = append(next, filepath.Join(folder, name))
				case name == "trainer_state.json":
					states = append(states, filepath.Join(folder, name))
				default:
					fs.consider(folder, name)
				}
			}
		}
		folders = next
	}
	if path := newest(states); path != "" {
		if fs.trainer == nil {
			fs.trainer = &file{source: fromTrainer, newParser: func() parser { return parseTrainerState }}
		}
		fs.trainer.path = path
	}
}

func (fs *files) consider(folder, name string) {
	var f file
	switch {
	case name == "metrics.csv":
		f.source, f.newParser = fromCSV, newCSVParser
	case name == "metrics.json" || name == "metrics.jsonl":
		f.source, f.newParser = fromJSON, func() parser { return parseJSON }
	case strings.Contains(name, ".tfevents."):
		f.source, f.newParser = fromEvents, func() parser { return (&events{folder: filepath.Base(folder)}).parse }
	case name == "mdinfo" || strings.HasSuffix(name, ".mdinfo"):
		f.source, f.newParser = fromProgram, newProgramParser
	default:
		return
	}
	f.path = filepath.Join(folder, name)
	isGiven := slices.ContainsFunc(fs.given, func(g *file) bool { return g.path == f.path && g.source == f.source })
	if fs.found[f.path] != nil || isGiven || len(fs.found) == maxFiles {
		return
	}
	if fs.found == nil {
		fs.found = map[string]*file{}
	}
	fs.found[f.path] = &f
}

func list(folder string, most int) []os.DirEntry {
	if most <= 0 {
		return nil
	}
	dir, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(most)
	return entries
}

// isEmpty takes three system calls, which is all that metrics cost a task that writes nothing.
func isEmpty(folder string) bool {
	fd, err := syscall.Open(folder, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer syscall.Close(fd)
	// This has room for "." and "..", and for the longest name.
	var buffer [512]byte
	n, err := syscall.ReadDirent(fd, buffer[:])
	if err != nil {
		return false
	}
	_, names, _ := syscall.ParseDirent(buffer[:n], 1, nil)
	return names == 0
}

// newest returns the path that was written last. Of checkpoints from one tick of the clock, the later is longer.
func newest(paths []string) (path string) {
	var latest os.FileInfo
	for _, candidate := range paths {
		info, err := os.Stat(candidate)
		if err != nil {
			continue
		}
		if latest == nil || info.ModTime().After(latest.ModTime()) ||
			info.ModTime().Equal(latest.ModTime()) && info.Size() > latest.Size() {
			path, latest = candidate, info
		}
	}
	return path
}

// all lists the files. A library's come in the order of their writing, since their names hold a count or a time.
func (fs *files) all() []*file {
	var found []*file
	for _, f := range fs.found {
		found = append(found, f)
	}
	slices.SortFunc(found, func(a, b *file) int {
		return cmp.Or(len(filepath.Dir(a.path))-len(filepath.Dir(b.path)), strings.Compare(a.path, b.path))
	})
	if fs.trainer != nil {
		found = append(found, fs.trainer)
	}
	return slices.Concat(fs.given, found)
}

func (fs *files) read(m mode, take func(batch)) {
	budget := m.budget()
	for _, f := range fs.all() {
		budget -= f.read(m, budget, take)
	}
}

func (fs *files) markInherited() {
	for _, f := range fs.all() {
		f.inherited = f.offset > 0
	}
}
