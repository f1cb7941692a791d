package model

import (
	"context"
	"errors"
	"fmt"

	"drover/app/internal/view/async"
	"drover/engine/api"
	"drover/engine/runfile"
)

// A Proposal previews a change while the user types it.
type Proposal struct {
	// Impact is what the change would touch, and Problem why it cannot be made. Both are empty while there is none.
	Impact  api.Impact
	Problem string
	// Apply is nil until the preview has arrived, and has found nothing wrong.
	Apply func()

	preview async.Value[string, api.Impact]
	sending *async.Job
	// refusal is why the change with the key refused failed after its preview.
	refused, refusal string
}

// update previews a change, or none if ok is false. Done follows the change.
func (p *Proposal) update(a *App, ok bool, change api.Change, done func()) {
	p.Apply = nil
	if !ok {
		p.Impact, p.Problem = api.Impact{}, ""
		return
	}
	key := fmt.Sprintf("%q %q %v %v %#v", change.Add, change.Set, change.Stop, change.Retry, change.Redo)
	p.preview.Settle = typingPause
	got := p.preview.Get(a.loop, key, a.runsStamp(), func(ctx context.Context, _ string) (api.Impact, error) {
		return a.Client.PreviewChange(ctx, change)
	})
	// The last preview stays until the next arrives, so that the page does not jump with each key.
	if !got.Current || p.sending.Running() {
		return
	}
	p.Impact, p.Problem = got.Value, mistake(got.Err)
	if got.Err != nil {
		return
	}
	if key == p.refused {
		p.Problem = p.refusal
	}
	p.Apply = func() {
		p.sending = async.Do(a.loop, a.Client.Change, change, func(impact api.Impact, err error) {
			a.refresh()
			p.refused, p.refusal = key, mistake(err)
			if err == nil {
				a.Changes.sayDone(impact)
				done()
			}
		})
	}
}

// mistake words an error for the field that caused it, which need not be named.
func mistake(err error) string {
	if fault, ok := errors.AsType[*runfile.Error](err); ok {
		return fault.Message
	}
	return message(err)
}
