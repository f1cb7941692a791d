package launch

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"drover/engine/internal/files/atomicfile"
	"drover/engine/internal/master/launch/remote"
)

const recordVersion = 1

// An entry is what a later master needs to go on with a launch, or to end it.
type entry struct {
	Version int
	ID      string
	// Profile is the profile's name, and Text is its text when the launch started.
	Profile, Text string
	// Place is the host, or the job's or copy's number, and Target is the name that users see.
	Place, Target string
	Started       time.Time
	// CPUs and Memory are what the waiting tasks need of a worker.
	CPUs   int
	Memory int64 `json:",omitempty"`
	// Trial marks a test of the profile.
	Trial bool
	// Begun is set once a worker may have been started. Ending is set once the launch must be cleaned up.
	Begun, Ending bool
	Site          remote.Site
	Relay         remote.Relay
}

// A store is a folder with one file for each launch that has begun. It also
// holds the scripts, tokens and logs of command launches.
type store struct{ dir string }

func openStore(stateDir string) (*store, []entry, error) {
	s := &store{filepath.Join(stateDir, "launches")}
	entries, _ := os.ReadDir(s.dir)
	var records []entry
	for _, file := range entries {
		if !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		var r entry
		path := filepath.Join(s.dir, file.Name())
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &r)
		}
		if r.Version > recordVersion {
			return nil, nil, fmt.Errorf("%s was written by a newer drover (format %d); update this one", path, r.Version)
		}
		// The worker of a damaged record is turned away when it next connects.
		if err == nil && r.ID != "" {
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b entry) int { return a.Started.Compare(b.Started) })
	return s, records, nil
}

func (s *store) save(r entry) error {
	r.Version = recordVersion
	data, _ := json.Marshal(r) // plain fields always encode
	if err := atomicfile.WritePrivate(filepath.Join(s.dir, r.ID+".json"), data); err != nil {
		return fmt.Errorf("putting the launch on record: %w", err)
	}
	return nil
}

func (s *store) remove(id string) { _ = os.Remove(filepath.Join(s.dir, id+".json")) }
