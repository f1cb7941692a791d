package worker

import (
	"context"

	"drover/engine/internal/wire"
)

// ferrying is the worker's part in moving files, and runFiles one run's.
type (
	ferrying struct{}
	runFiles struct{}
)

func (w *worker) openFerry()       {}
func (w *worker) closeFerry()      {}
func (w *worker) forgetFiles(*run) {}

// siteFor gets an attempt's folder and inputs ready.
func (w *worker) siteFor(_ context.Context, a *attempt) (site, error) { return w.sharedSite(a) }

// bringBack sends the master the files of an attempt whose folder is apart.
func (w *worker) bringBack(context.Context, *attempt, site, *wire.End) {}
