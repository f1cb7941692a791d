// Package rpc carries a client's calls to the master over one byte stream: the master's socket, or an ssh session.
// Calls overlap, can be cancelled, and may all be repeated after a broken connection.
package rpc

import (
	"errors"

	"drover/engine/api"
	"drover/engine/internal/protocol/limits"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

// A Method takes a Q and answers with an A. Its name and meaning never change.
type Method[Q, A any] string

// Nothing is the question or answer of a method that has none.
type Nothing struct{}

// A Submission carries a key, by which the master recognises a repeated submission.
type Submission struct {
	api.Submission
	Key string
	// Caller is set for `drover exec`.
	Caller *messages.Caller `cbor:",omitempty"`
	// Limits are those of a client on the master's host.
	Limits *limits.Limits `cbor:",omitempty"`
}

// A Caller says which of the master's own host's GPUs a client may use.
type Caller struct {
	// Visible is a value of CUDA_VISIBLE_DEVICES, or nil for all.
	Visible *string `cbor:",omitempty"`
}

// A ControlRequest is a control, and who asks for it.
type ControlRequest struct {
	api.Control
	Caller
}

// A ChangeRequest is a change, and who asks for it.
type ChangeRequest struct {
	api.Change
	Caller
}

// The methods, as in [api.Client].
const (
	Check          Method[api.Submission, api.Preview]      = "check"
	Plan           Method[api.Submission, api.Plan]         = "plan"
	Submit         Method[Submission, api.Run]              = "submit"
	Control        Method[ControlRequest, api.Run]          = "control"
	Wait           Method[api.RunID, api.Run]               = "wait"
	Watch          Method[uint64, api.Overview]             = "watch"
	Notices        Method[Nothing, []api.Notice]            = "notices"
	History        Method[api.HistoryQuery, []api.Run]      = "history"
	Run            Method[api.RunID, api.Run]               = "run"
	Report         Method[api.RunID, api.Report]            = "report"
	Tasks          Method[api.TaskQuery, api.TaskPage]      = "tasks"
	ListFiles      Method[api.RunPath, []api.File]          = "list files"
	ReadFile       Method[api.ReadQuery, api.Chunk]         = "read file"
	Timeouts       Method[api.Scope, []api.Timeout]         = "timeouts"
	SetTimeouts    Method[api.TimeoutChange, []api.Timeout] = "set timeouts"
	WouldEnd       Method[api.TimeoutChange, int]           = "would-end"
	Settings       Method[Nothing, api.Settings]            = "settings"
	SetSettings    Method[api.Settings, Nothing]            = "set settings"
	Documents      Method[api.Kind, []api.Document]         = "documents"
	SaveDocument   Method[api.Document, Nothing]            = "save document"
	DeleteDocument Method[api.Document, Nothing]            = "delete document"
	Workers        Method[Caller, []api.Worker]             = "workers"
	ControlWorker  Method[api.WorkerControl, Nothing]       = "control worker"
	Token          Method[api.TokenQuery, string]           = "token"
	TestProfile    Method[string, []api.Step]               = "test profile"
	PreviewChange  Method[api.Change, api.Impact]           = "preview change"
	Change         Method[ChangeRequest, api.Impact]        = "change"
	Page           Method[api.RunID, []byte]                = "page"
	Curves         Method[api.CurveQuery, []api.Curve]      = "curves"
)

// GPUHistory asks for the cards' last day.
const GPUHistory Method[api.GPUHistoryQuery, []api.GPUHistory] = "gpu history"

// GiveWay asks a master that drover started by itself to close.
const GiveWay Method[Nothing, Nothing] = "give way"

// A request with no method cancels the call with that id.
type request struct {
	ID     uint64
	Method string
	Body   []byte
}

type response struct {
	ID      uint64
	Body    []byte
	Failure *failure
}

// A failure is an error in a form that keeps its type across the connection.
type failure struct {
	Message string
	Usage   bool
	RunFile *runfile.Error
}

func failureOf(err error) *failure {
	f := &failure{Message: err.Error()}
	f.RunFile, _ = errors.AsType[*runfile.Error](err)
	_, f.Usage = errors.AsType[*api.UsageError](err)
	return f
}

func (f *failure) err() error {
	switch {
	case f.RunFile != nil:
		return f.RunFile
	case f.Usage:
		return &api.UsageError{Message: f.Message}
	}
	return errors.New(f.Message)
}
