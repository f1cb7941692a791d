package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/messages"
)

// An outbox holds what the master has not heard yet. Newer progress and GPU readings replace older ones, so its size is
// bounded by the number of attempts.
type outbox struct {
	// These wake the sender: urgent at once, news after newsDelay, and progressed after progressDelay.
	urgent, news, progressed chan struct{}

	mu             sync.Mutex
	next           messages.Up
	progress       map[messages.AttemptID]messages.Progress
	unacknowledged map[messages.AttemptID]messages.End
	needsSparePort bool
	reportedPolls  poll.Counters
	// host is the latest reading of the host, sent or not.
	host *messages.HostReading
}

// The delays let reports that nobody waits for share a batch.
const newsDelay, progressDelay = 20 * time.Millisecond, 100 * time.Millisecond

func newOutbox() *outbox {
	return &outbox{
		urgent: make(chan struct{}, 1), news: make(chan struct{}, 1), progressed: make(chan struct{}, 1),
		progress: map[messages.AttemptID]messages.Progress{}, unacknowledged: map[messages.AttemptID]messages.End{},
	}
}

// notify sends on wake unless a notice is pending there already. It does nothing if wake is nil.
func notify(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// edit calls change under the lock, and then wakes the sender.
func (o *outbox) edit(wake chan<- struct{}, change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	notify(wake)
}

// addProgress keeps the metrics and curves that are still unsent, if p has none.
func (o *outbox) addProgress(p messages.Progress) {
	o.edit(o.progressed, func() {
		if p.Metrics == nil {
			p.Metrics = o.progress[p.ID].Metrics
		}
		if p.Curves == nil {
			p.Curves = o.progress[p.ID].Curves
		}
		o.progress[p.ID] = p
	})
}

func (o *outbox) addReading(r *messages.GPUReading) { o.edit(o.news, func() { o.next.GPUs = r }) }

func (o *outbox) addHostReading(wake chan<- struct{}, r *messages.HostReading) {
	o.edit(wake, func() { o.next.Host, o.host = r, r })
}

func (o *outbox) addSparePort() { o.edit(nil, func() { o.needsSparePort = true }) }

func (o *outbox) addMergeNews(wake chan<- struct{}, add func(*messages.MergeUp)) {
	o.edit(wake, func() {
		o.next.Merge = cmp.Or(o.next.Merge, &messages.MergeUp{})
		add(o.next.Merge)
	})
}

func (o *outbox) addEnd(e messages.End, urgent bool) {
	wake := o.news
	if urgent {
		wake = o.urgent
	}
	o.edit(wake, func() {
		delete(o.progress, e.ID)
		o.next.Ends = append(o.next.Ends, e)
		o.unacknowledged[e.ID] = e
	})
}

func (o *outbox) acknowledge(ids []messages.AttemptID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, id := range ids {
		delete(o.unacknowledged, id)
	}
}

func (o *outbox) hasEnd(id messages.AttemptID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, has := o.unacknowledged[id]
	return has
}

func (o *outbox) allAcknowledged() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.unacknowledged) == 0
}

// repeat queues again what may have been lost with the last connection.
func (o *outbox) repeat() {
	o.addSparePort()
	o.edit(nil, func() { o.next.Ends, o.next.Host = slices.Collect(maps.Values(o.unacknowledged)), o.host })
}

// take empties the outbox. polls is the worker's count so far.
func (o *outbox) take(polls poll.Counters) messages.Up {
	o.mu.Lock()
	defer o.mu.Unlock()
	up := o.next
	up.Progress = slices.Collect(maps.Values(o.progress))
	up.Polls = polls.Minus(o.reportedPolls)
	if o.needsSparePort {
		up.SparePort = sparePort()
	}
	o.next = messages.Up{}
	clear(o.progress)
	o.needsSparePort = false
	o.reportedPolls = polls
	return up
}

// wait returns when the next batch is due, which with nothing to report is after idle. It reports false if ctx ends.
func (o *outbox) wait(ctx context.Context, idle time.Duration) bool {
	timer := time.NewTimer(idle)
	defer timer.Stop()
	for progressed, news := o.progressed, o.news; ; {
		select {
		case <-progressed:
			progressed = nil
			timer.Reset(progressDelay)
		case <-news:
			progressed, news = nil, nil
			timer.Reset(newsDelay)
		case <-o.urgent:
			return true
		case <-timer.C:
			return true
		case <-ctx.Done():
			return false
		}
	}
}
