package master

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"drover/engine/api"
	"drover/engine/home"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/journal"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/view"
	"drover/engine/internal/protocol/messages"
	"drover/transport"
)

// A store is the journal, and beside it an archive for each run that has ended.
// Only the committing goroutine writes to it.
type store struct {
	journal *journal.Journal
	history string
	// lastRun is the highest run id among the archives, if the journal was damaged.
	lastRun api.RunID
	// base is the part of the journal that compacting would not shrink, and due
	// asks the loop for a snapshot to compact it to.
	base  int64
	due   atomic.Bool
	asked bool

	mu sync.Mutex
	// recent holds the run that was read last, with its steps.
	recent map[api.RunID]*record.Run
}

// slack is how far the journal may grow past twice its base.
const slack = 256 << 10

func openStore(h home.Home) (*store, *record.State, error) {
	s, state := &store{history: filepath.Join(h.State, "history")}, record.New()
	s.recent = map[api.RunID]*record.Run{}
	var err error
	s.journal, err = journal.Open(filepath.Join(h.State, "journal"), replayInto(state))
	if err != nil {
		return nil, nil, err
	}
	s.base = int64(len(state.Runs)) * summarySize
	if s.journal.Damage != "" {
		entries, _ := os.ReadDir(s.history)
		for _, e := range entries {
			id, _ := strconv.Atoi(strings.TrimSuffix(e.Name(), ".gz"))
			s.lastRun = max(s.lastRun, messages.WholeRun(api.RunID(id)))
		}
	}
	return s, state, nil
}

// summarySize is about what an archived run takes in the journal.
const summarySize = 700

func replayInto(state *record.State) func([]byte) error {
	return func(entry []byte) error {
		var change record.Change
		if err := transport.Unmarshal(entry, &change); err != nil {
			return err
		}
		return state.Apply(change)
	}
}

func panelsOf(state *record.State) (panels []string) {
	for _, s := range state.Runs {
		if s.Outcome == "" {
			panels = append(panels, s.Panel)
		}
	}
	return panels
}

func (s *store) append(batches []batch) error {
	var records [][]byte
	var deleted []api.RunID
	for _, b := range batches {
		if b.Change == nil {
			continue
		}
		entry, err := transport.Marshal(b.Change)
		if err != nil {
			return err
		}
		records = append(records, entry)
		for _, r := range b.Change.Runs {
			if r.Deleted {
				deleted = append(deleted, r.ID)
			}
		}
	}
	if len(records) == 0 {
		return nil
	}
	if err := s.journal.Append(records); err != nil {
		return err
	}
	for _, id := range deleted {
		_ = os.Remove(s.archive(id)) // it may have none
	}
	if !s.asked && s.journal.Size() > 2*s.base+slack {
		s.asked = true
		s.due.Store(true)
	}
	return nil
}

// wantsSnapshot reports whether the journal should be compacted after a change.
// A large run is archived as it ends, so that the next start need not read it.
func (s *store) wantsSnapshot(change *record.Change) bool {
	large := func(r record.RunChange) bool { return r.Run != nil && r.Run.Reported && r.Run.Counts.Total >= 10_000 }
	return s.due.Swap(false) || change != nil && slices.ContainsFunc(change.Runs, large)
}

// compact replaces the journal with a batch's snapshot and the batches after it.
func (s *store) compact(b batch, later []batch) error {
	defer func() { s.base, s.asked = s.journal.Size(), false }()
	if err := os.MkdirAll(s.history, 0o700); err != nil {
		return err
	}
	for _, run := range b.archives {
		one := &record.State{Runs: map[api.RunID]*record.Run{run.ID: run}}
		if err := journal.WriteArchive(s.archive(run.ID), records(one, nil)); err != nil {
			return err
		}
	}
	return s.journal.Rewrite(records(b.snapshot, later))
}

func records(state *record.State, later []batch) journal.Source {
	return func(emit func([]byte) error) error {
		write := func(change *record.Change) error {
			entry, err := transport.Marshal(change)
			if err != nil {
				return err
			}
			return emit(entry)
		}
		for change := range state.Changes {
			if err := write(&change); err != nil {
				return err
			}
		}
		for _, b := range later {
			if b.Change == nil {
				continue
			}
			if err := write(b.Change); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *store) archive(id api.RunID) string {
	return filepath.Join(s.history, fmt.Sprintf("%d.gz", id))
}

// complete fills in those of a run and its steps that are only in their archives.
func (s *store) complete(v *view.Run) (err error) {
	for _, part := range append([]*view.Run{v}, v.StepViews...) {
		if part.Order == nil && err == nil {
			part.Run, err = s.read(part.RunRow)
		}
	}
	return err
}

// read returns a copy of the archived run with that row. The last
// one read is kept, since a client asks for its tasks page by page.
func (s *store) read(row record.RunRow) (*record.Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	number := messages.WholeRun(row.ID)
	maps.DeleteFunc(s.recent, func(id api.RunID, _ *record.Run) bool { return messages.WholeRun(id) != number })
	if r := s.recent[row.ID]; r == nil || !r.Ended.Equal(row.Ended) || r.Revision != row.Revision {
		state := record.New()
		if err := journal.ReadArchive(s.archive(row.ID), replayInto(state)); err != nil {
			const text = "the tasks of run %d cannot be read (%w); %s may still have its report"
			return nil, fmt.Errorf(text, number, err, outdir.Root(row.Output))
		}
		if state.Runs[row.ID] == nil {
			return nil, fmt.Errorf("%s does not hold run %d", s.archive(row.ID), number)
		}
		s.recent[row.ID] = state.Runs[row.ID]
	}
	run := s.recent[row.ID].Copy()
	run.RunRow = row
	return run, nil
}
