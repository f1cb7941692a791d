package client

import (
	"context"
	"crypto/rand"
	"os"

	"drover/engine/api"
	"drover/engine/internal/protocol/limits"
	"drover/engine/internal/protocol/rpc"
)

// withoutForeignEnv drops the environment if the master is on another host, which uses its own instead.
func (c *Client) withoutForeignEnv(s api.Submission) api.Submission {
	if c.options.Host != "" {
		s.Env = nil
	}
	return s
}

// Check is part of [api.Client].
func (c *Client) Check(ctx context.Context, s api.Submission) (api.Preview, error) {
	return call(ctx, c, rpc.Check, c.withoutForeignEnv(s))
}

// Plan is part of [api.Client].
func (c *Client) Plan(ctx context.Context, s api.Submission) (api.Plan, error) {
	s, err := c.withOwnEnv(ctx, s)
	if err != nil {
		return api.Plan{}, err
	}
	return call(ctx, c, rpc.Plan, s)
}

// Submit is part of [api.Client].
func (c *Client) Submit(ctx context.Context, s api.Submission) (api.Run, error) {
	s, err := c.withOwnEnv(ctx, s)
	if err != nil {
		return api.Run{}, err
	}
	q := rpc.Submission{Submission: s, Key: rand.Text()}
	if c.options.Host == "" {
		q.Limits = limits.Own()
	}
	return call(ctx, c, rpc.Submit, q)
}

// Notices returns [api.Overview.Notices], at a cost that does not grow with the runs.
func (c *Client) Notices(ctx context.Context) ([]api.Notice, error) {
	return call(ctx, c, rpc.Notices, rpc.Nothing{})
}

// Control is part of [api.Client].
func (c *Client) Control(ctx context.Context, control api.Control) (_ api.Run, err error) {
	q := rpc.ControlRequest{Control: control}
	if control.Action == api.Retry || control.Action == api.Resume {
		q.Visible, err = c.ownGPUs(ctx, os.Environ())
		if err != nil {
			return api.Run{}, err
		}
	}
	return call(ctx, c, rpc.Control, q)
}

// Wait is part of [api.Client].
func (c *Client) Wait(ctx context.Context, id api.RunID) (api.Run, error) {
	return call(ctx, c, rpc.Wait, id)
}

// Watch is part of [api.Client].
func (c *Client) Watch(ctx context.Context, version uint64) (api.Overview, error) {
	return call(ctx, c, rpc.Watch, version)
}

// History is part of [api.Client].
func (c *Client) History(ctx context.Context, q api.HistoryQuery) ([]api.Run, error) {
	return call(ctx, c, rpc.History, q)
}

// Run is part of [api.Client].
func (c *Client) Run(ctx context.Context, id api.RunID) (api.Run, error) {
	return call(ctx, c, rpc.Run, id)
}

// Report is part of [api.Client].
func (c *Client) Report(ctx context.Context, id api.RunID) (api.Report, error) {
	return call(ctx, c, rpc.Report, id)
}

// Tasks is part of [api.Client].
func (c *Client) Tasks(ctx context.Context, q api.TaskQuery) (api.TaskPage, error) {
	return call(ctx, c, rpc.Tasks, q)
}

// ListFiles is part of [api.Client].
func (c *Client) ListFiles(ctx context.Context, p api.RunPath) ([]api.File, error) {
	return call(ctx, c, rpc.ListFiles, p)
}

// ReadFile is part of [api.Client].
func (c *Client) ReadFile(ctx context.Context, q api.ReadQuery) (api.Chunk, error) {
	return call(ctx, c, rpc.ReadFile, q)
}

// Timeouts is part of [api.Client].
func (c *Client) Timeouts(ctx context.Context, s api.Scope) ([]api.Timeout, error) {
	return call(ctx, c, rpc.Timeouts, s)
}

// SetTimeouts is part of [api.Client].
func (c *Client) SetTimeouts(ctx context.Context, change api.TimeoutChange) ([]api.Timeout, error) {
	return call(ctx, c, rpc.SetTimeouts, change)
}

// WouldEnd is part of [api.TimeoutPreviewer].
func (c *Client) WouldEnd(ctx context.Context, change api.TimeoutChange) (int, error) {
	return call(ctx, c, rpc.WouldEnd, change)
}

// Settings is part of [api.Client].
func (c *Client) Settings(ctx context.Context) (api.Settings, error) {
	return call(ctx, c, rpc.Settings, rpc.Nothing{})
}

// SetSettings is part of [api.Client].
func (c *Client) SetSettings(ctx context.Context, s api.Settings) error {
	_, err := call(ctx, c, rpc.SetSettings, s)
	return err
}

// Documents is part of [api.Client].
func (c *Client) Documents(ctx context.Context, k api.Kind) ([]api.Document, error) {
	return call(ctx, c, rpc.Documents, k)
}

// SaveDocument is part of [api.Client].
func (c *Client) SaveDocument(ctx context.Context, d api.Document) error {
	_, err := call(ctx, c, rpc.SaveDocument, d)
	return err
}

// DeleteDocument is part of [api.Client].
func (c *Client) DeleteDocument(ctx context.Context, d api.Document) error {
	_, err := call(ctx, c, rpc.DeleteDocument, d)
	return err
}

// Workers is part of [api.Client].
func (c *Client) Workers(ctx context.Context) ([]api.Worker, error) {
	return call(ctx, c, rpc.Workers, rpc.Caller{Visible: c.gpusToList(ctx)})
}

// ControlWorker is part of [api.Client].
func (c *Client) ControlWorker(ctx context.Context, control api.WorkerControl) error {
	_, err := call(ctx, c, rpc.ControlWorker, control)
	return err
}

// Token is part of [api.Client].
func (c *Client) Token(ctx context.Context, q api.TokenQuery) (string, error) {
	return call(ctx, c, rpc.Token, q)
}

// TestProfile is part of [api.Client].
func (c *Client) TestProfile(ctx context.Context, name string) ([]api.Step, error) {
	return call(ctx, c, rpc.TestProfile, name)
}

// PreviewChange is part of [api.Tuner].
func (c *Client) PreviewChange(ctx context.Context, change api.Change) (api.Impact, error) {
	return call(ctx, c, rpc.PreviewChange, change)
}

// Change is part of [api.Tuner].
func (c *Client) Change(ctx context.Context, change api.Change) (_ api.Impact, err error) {
	q := rpc.ChangeRequest{Change: change}
	if change.Retry != nil || len(change.Add) > 0 {
		q.Visible, err = c.ownGPUs(ctx, os.Environ())
		if err != nil {
			return api.Impact{}, err
		}
	}
	return call(ctx, c, rpc.Change, q)
}

// Curves is part of [api.Tuner].
func (c *Client) Curves(ctx context.Context, q api.CurveQuery) ([]api.Curve, error) {
	return call(ctx, c, rpc.Curves, q)
}

// GPUHistory is part of [api.GPUHistorian].
func (c *Client) GPUHistory(ctx context.Context, q api.GPUHistoryQuery) ([]api.GPUHistory, error) {
	return call(ctx, c, rpc.GPUHistory, q)
}

// Page is part of [api.Pager].
func (c *Client) Page(ctx context.Context, id api.RunID) ([]byte, error) {
	return call(ctx, c, rpc.Page, id)
}
