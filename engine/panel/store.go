package panel

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"drover/engine/api"
	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/textfile"
	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/files/atomicfile"
	"drover/engine/runfile"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// A Store is the user's panels laid over the bundled ones. It reads the disk
// at each call, so it sees edits made with any editor, and it is safe for
// concurrent use.
type Store struct {
	dir     string
	bundled fs.FS
	// sound holds each panel's last text that parsed. An open window lists the panels every ten seconds.
	sound *sync.Map
}

// NewStore returns the store of the NAME.toml files in dir and in bundled,
// which may be nil. The folder is made when a panel is first saved.
func NewStore(dir string, bundled fs.FS) *Store {
	return &Store{dir: dir, bundled: bundled, sound: new(sync.Map)}
}

// Names lists the panels, the default one first.
func (s *Store) Names() []string {
	entries, _ := os.ReadDir(s.dir)
	if s.bundled != nil {
		more, _ := fs.ReadDir(s.bundled, ".")
		entries = append(entries, more...)
	}
	var names []string
	for _, e := range entries {
		if name, is := strings.CutSuffix(e.Name(), ".toml"); is && runfile.ValidPanelName(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if i := slices.Index(names, runfile.DefaultPanel); i > 0 {
		names = slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	return names
}

// Text returns a panel's text, and whether the panel exists and can be read.
func (s *Store) Text(name string) (string, bool) {
	d, err := s.read(name)
	return d.Text, err == nil
}

// List returns every panel. A broken one has its error as its Problem.
func (s *Store) List() []api.Document {
	var documents []api.Document
	for _, name := range s.Names() {
		d, err := s.read(name)
		if err == nil {
			err = s.check(name, d.Text)
		}
		if err != nil {
			d.Problem = err.Error()
		}
		documents = append(documents, d)
	}
	return documents
}

func (s *Store) check(name, text string) error {
	if last, _ := s.sound.Load(name); last == text {
		return nil
	}
	_, err := Parse(name, text)
	if err == nil {
		s.sound.Store(name, text)
	}
	return err
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name+".toml") }

func (s *Store) original(name string) (string, bool) {
	if s.bundled == nil {
		return "", false
	}
	data, err := fs.ReadFile(s.bundled, name+".toml")
	return string(data), err == nil
}

func (s *Store) read(name string) (api.Document, error) {
	d := api.Document{Kind: api.PanelKind, Name: name}
	if err := checkName(name); err != nil {
		return d, err
	}
	d.Text, d.Bundled = s.original(name)
	text, err := textfile.Read(s.path(name), tomltree.MaxSize)
	if errors.Is(err, fs.ErrNotExist) && d.Bundled {
		return d, nil
	}
	if entries, only := onlyTimeouts(text, d.Text); only && d.Bundled && err == nil {
		text = withTimeouts(d.Text, entries)
	}
	d.Text = text
	d.Changed = d.Bundled
	return d, err
}

// Save stores a panel, unless its text does not parse.
func (s *Store) Save(name, text string) error {
	unlock, err := atomicfile.Lock(s.dir)
	if err != nil {
		return err
	}
	defer unlock()
	return s.save(name, text)
}

func (s *Store) save(name, text string) error {
	if _, err := Parse(name, text); err != nil {
		return err
	}
	original, bundled := s.original(name)
	if bundled {
		text = toStore(text, original)
	}
	if bundled && text == "" {
		if err := os.Remove(s.path(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	return atomicfile.WritePrivate(s.path(name), []byte(text))
}

// Delete removes the user's panel, which brings back a bundled one of that name.
func (s *Store) Delete(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	err := os.Remove(s.path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, bundled := s.original(name); bundled {
		return &api.UsageError{Message: fmt.Sprintf("the panel %q comes with drover and cannot be deleted", name)}
	}
	return &api.UsageError{Message: fmt.Sprintf("there is no panel %q%s", name, suggest.Hint(name, s.Names()))}
}

// Timeouts returns the values that a panel sets. A missing panel sets none.
func (s *Store) Timeouts(name string) (timeouts.Values, error) {
	text, err := s.textOrBlank(name)
	if err != nil {
		return nil, err
	}
	p, err := Parse(name, text)
	if err != nil {
		return nil, err
	}
	return p.Timeouts, nil
}

// SetTimeouts changes a panel's timeouts and leaves the rest of its text as
// it is. A panel that does not exist is made, to hold them.
func (s *Store) SetTimeouts(name string, set timeouts.Values, unset []timeouts.Name) error {
	if err := checkName(name); err != nil {
		return err
	}
	unlock, err := atomicfile.Lock(s.dir)
	if err != nil {
		return err
	}
	defer unlock()
	text, err := s.textOrBlank(name)
	if err != nil {
		return err
	}
	changes := map[timeouts.Name]*tomltree.Node{}
	for _, timeout := range unset {
		changes[timeout] = nil
	}
	for timeout, value := range set {
		changes[timeout] = tomltree.Origin{}.NewString(units.FormatDuration(value))
	}
	for _, timeout := range slices.Sorted(maps.Keys(changes)) {
		text, err = tomltree.Edit(name+".toml", text, changes[timeout], "timeouts", string(timeout))
		if err != nil {
			return public(err)
		}
	}
	return s.save(name, text)
}

func (s *Store) textOrBlank(name string) (string, error) {
	d, err := s.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return blank(), nil
	}
	return d.Text, err
}
