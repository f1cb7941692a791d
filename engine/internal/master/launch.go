package master

import (
	"context"
	"errors"

	"drover/engine/api"
	"drover/engine/internal/ledger"
	"drover/engine/profile"
	"drover/engine/runfile"
)

// launches is the master's part in starting workers by profiles.
type launches struct{}

var errNoLaunchers = errors.New("profiles cannot launch workers yet")

// openLaunches is called before the loop starts, and closeLaunches after it has
// stopped; with handOver, another master is to go on.
func (m *Master) openLaunches()      {}
func (m *Master) closeLaunches(bool) {}

// These are called on the loop: tendLaunches after each batch.
func (m *Master) tendLaunches()                    {}
func (m *Master) profileOf(string) (string, error) { return "", errNoLaunchers }
func (m *Master) launchJoined(ledger.Worker)       {}
func (m *Master) launchParted(ledger.Worker)       {}
func (m *Master) describeLaunches() []api.Launch   { return nil }

// These are called off the loop.
func (m *Master) profiles() shelf                 { return profile.NewStore(m.config.Home.Profiles()) }
func (m *Master) checkProfile(*runfile.Job) error { return errNoLaunchers }

func (m *Master) testProfile(context.Context, string) ([]api.Step, error) { return nil, errNoLaunchers }
