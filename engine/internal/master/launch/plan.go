package launch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/launch/remote"
	"drover/engine/internal/master/scheduler"
	"drover/engine/profile"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// timing holds the manager's durations, which tests shorten.
type timing struct {
	tick time.Duration
	// settle is how long a new worker may take to show up in the demand.
	settle time.Duration
	// keepQueued is how long a queued launch keeps its place while no task waits.
	keepQueued time.Duration
	// firstPause is the pause after a first failure, and doubles with each further one.
	firstPause time.Duration
	// stable is how long a worker must stay for its launch to count as good.
	stable time.Duration
	// quick is the pause between calls of squeue just after an event, and slow the pause otherwise. A job is given up
	// once squeue has not listed it for the duration missing.
	quick, slow, missing time.Duration
}

func defaultTiming() timing {
	return timing{
		tick: 250 * time.Millisecond, settle: time.Second, keepQueued: 30 * time.Second, firstPause: time.Second,
		stable: 30 * time.Second, quick: 2 * time.Second, slow: 15 * time.Second, missing: time.Minute,
	}
}

// A pool is the state of a profile for as long as some run names it.
type pool struct {
	profile *profile.Profile
	// backoffs has an entry for each place. If all places fail alike, they share the entry "".
	backoffs map[string]*backoff
	retired  map[string]bool
	// next is the earliest time for another start, and needed is the last time at which tasks waited.
	next, needed time.Time
}

func newPool(p *profile.Profile) *pool {
	return &pool{profile: p, backoffs: map[string]*backoff{}, retired: map[string]bool{}, needed: time.Now()}
}

// A backoff counts a place's failures in a row.
type backoff struct {
	// The place is given up when strikes reaches maxStrikes. count, the number of failures, sets the pause.
	strikes, count int
	until          time.Time
	reason         string
	// worked is set once a worker has joined from there.
	worked bool
}

// A launch that fails costs failedStrikes. A worker that is lost soon after joining costs only one strike, since
// a task may have killed it.
const (
	maxStrikes    = 8
	failedStrikes = 2
)

func (p *pool) backoff(place string) *backoff {
	if launcherOf(p.profile).failsAlike() {
		place = ""
	}
	if p.backoffs[place] == nil {
		p.backoffs[place] = &backoff{}
	}
	return p.backoffs[place]
}

// run plans whenever something has changed, and at each tick while there is
// a demand or a live launch.
func (m *Manager) run() {
	for {
		m.loadProfiles()
		m.mu.Lock()
		m.plan(time.Now())
		news, changed := m.takeNews()
		var tick <-chan time.Time
		if len(m.demands) > 0 || slices.ContainsFunc(m.launches, func(l *launch) bool { return !l.over }) {
			tick = time.After(m.timing.tick)
		}
		m.mu.Unlock()
		if changed {
			m.Tell(news)
		}
		select {
		case <-m.ctx.Done():
			return
		case <-m.wake:
		case <-tick:
		}
	}
}

// loadProfiles makes a pool for each profile that tasks have begun to wait for.
// A profile is read once, so an edit applies from the next run on.
func (m *Manager) loadProfiles() {
	m.mu.Lock()
	needsNoPool := func(d scheduler.Demand) bool { return d.Waiting == 0 || m.pools[d.Profile] != nil }
	wanted := slices.DeleteFunc(slices.Clone(m.demands), needsNoPool)
	m.mu.Unlock()
	for _, d := range wanted {
		p, err := m.Profiles.Load(d.Profile)
		m.mu.Lock()
		if err != nil {
			m.fail(d.Profile, err.Error())
		} else {
			m.pools[d.Profile] = newPool(p)
		}
		m.mu.Unlock()
	}
}

func (m *Manager) demandsOn(name string) []scheduler.Demand {
	return slices.DeleteFunc(slices.Clone(m.demands), func(d scheduler.Demand) bool { return d.Profile != name })
}

func (m *Manager) plan(now time.Time) {
	if m.closed {
		return
	}
	m.news.Complete = nil
	for _, name := range slices.Sorted(maps.Keys(m.pools)) {
		if demands := m.demandsOn(name); len(demands) == 0 {
			delete(m.pools, name)
		} else {
			m.grow(m.pools[name], demands, now)
		}
	}
	for _, l := range m.launches {
		if l.ctx.Err() == nil && (l.joined.IsZero() || l.lost) {
			m.await(l, now)
		}
	}
}

// await counts the launch timeout while a launch's worker has not joined. It withdraws a launch that no run needs.
func (m *Manager) await(l *launch, now time.Time) {
	// A step much longer than a tick means that the master was suspended.
	if !l.queued && !l.unreachable || l.Trial {
		l.waited += min(now.Sub(l.counted), 4*m.timing.tick)
	}
	l.counted = now
	demands := m.demandsOn(l.Profile)
	for i, d := range demands {
		if i == 0 && !l.Trial {
			l.timeout = d.Timeout
		}
		l.timeout = timeouts.Longest(l.timeout, d.Timeout)
	}
	limit := units.FormatDuration(l.timeout)
	p := m.pools[l.Profile]
	switch expired := timeouts.Expired(l.waited, l.timeout); {
	case expired && l.queued && l.Trial:
		l.cancel(fmt.Errorf("the job was accepted, but is still queued after %s: %s", limit, l.reason))
	case expired && !l.queued && (l.lost || l.resumed):
		l.cancel(errLost)
	case expired && !l.queued:
		l.cancel(&remote.Error{Lasting: true, Text: "no worker joined within " + limit + " (timeout launch)"})
	case l.Trial || !m.demandKnown:
	case len(demands) == 0 || l.queued && p != nil && now.Sub(p.needed) > m.timing.keepQueued:
		l.cancel(errWithdrawn)
	}
}

// grow starts the workers that a pool's waiting tasks need.
func (m *Manager) grow(p *pool, demands []scheduler.Demand, now time.Time) {
	how := launcherOf(p.profile)
	var wanted, cpus int // the workers that the waiting tasks could fill, and the CPUs that each needs
	var memory int64
	for _, d := range demands {
		if d.Waiting == 0 {
			continue
		}
		each, err := how.capacity(d.Needs)
		if err != nil {
			m.news.Unfit[d.Run] = Check(p.profile, d.Needs).Error()
			continue
		}
		wanted += (d.Waiting + each - 1) / each
		cpus = max(cpus, d.Needs.CPUs*each)
		memory = max(memory, d.Needs.Memory*int64(min(each, d.Waiting)))
		p.needed = now
	}

	taken := map[string]bool{}
	var coming int // the launches whose workers the demand does not reflect yet
	var anyLost, mustWait bool
	for _, l := range m.live(p.profile.Name) {
		taken[l.Place] = true
		anyLost = anyLost || l.lost
		if l.joined.IsZero() || l.ctx.Err() != nil || now.Sub(l.joined) < m.timing.settle {
			coming++
		}
		// If all places fail alike, each start waits until the one before it has been accepted.
		mustWait = mustWait || how.failsAlike() && l.joined.IsZero() && (!l.Begun || l.ctx.Err() != nil)
	}
	free := slices.DeleteFunc(how.places(), func(place place) bool {
		return taken[place.name] || p.retired[place.name] || p.backoff(place.name).strikes >= maxStrikes
	})
	switch {
	case len(free) == 0 && len(taken) == 0 && wanted > 0:
		m.fail(p.profile.Name, p.failure())
	case len(free) == 0 && coming == 0 && !anyLost:
		m.news.Complete = append(m.news.Complete, p.profile.Name)
	}
	for _, place := range free {
		if coming >= wanted || mustWait {
			return
		}
		if now.Before(p.backoff(place.name).until) {
			continue
		}
		// Starts are booked ahead, so that a delay may be shorter than a tick.
		if p.next.Before(now) {
			p.next = now
		}
		wants := entry{Place: place.name, CPUs: cpus, Memory: memory}
		m.begin(&launch{entry: wants, profile: p.profile, line: place.line, notBefore: p.next})
		p.next = p.next.Add(place.line.Delay)
		coming++
		mustWait = how.failsAlike()
	}
}

// live returns a pool's launches that are not over.
func (m *Manager) live(pool string) []*launch {
	return slices.DeleteFunc(slices.Clone(m.launches), func(l *launch) bool { return l.over || l.poolName() != pool })
}

// countFailure updates the backoff of the place where a launch has ended.
func (m *Manager) countFailure(l *launch, cause error) {
	p := m.pools[l.poolName()]
	if p == nil || p.retired[l.Place] || errors.Is(cause, errWithdrawn) {
		return
	}
	s := p.backoff(l.Place)
	failure, known := errors.AsType[*remote.Error](cause)
	switch {
	case !l.joined.IsZero() && (time.Since(l.joined) >= m.timing.stable || time.Since(p.needed) > m.timing.settle):
		*s = backoff{worked: true}
		return
	case !l.joined.IsZero() || l.resumed:
		s.strikes++
	case known && failure.Lasting:
		s.strikes = maxStrikes
	case known && failure.Unreachable && s.worked:
		// A long run must outlive a dropped network or a host's restart.
	default:
		s.strikes += failedStrikes
	}
	s.until = time.Now().Add(m.timing.firstPause << min(s.count, 5))
	s.reason = l.report()
	s.count++
	if s.strikes >= maxStrikes && len(m.live(l.Profile)) > 0 {
		m.news.Notices = append(m.news.Notices, fmt.Sprintf("Profile %q goes on without %s", l.Profile, s.reason))
	}
}

// failure gives the reasons why the pool's places were given up, for at most three places.
func (p *pool) failure() string {
	var reasons []string
	for _, place := range slices.Sorted(maps.Keys(p.backoffs)) {
		if s := p.backoffs[place]; s.strikes >= maxStrikes && len(reasons) < 3 {
			reasons = append(reasons, s.reason)
		}
	}
	if len(reasons) == 0 {
		return "its workers have been removed"
	}
	return strings.Join(reasons, "\n")
}

// fail gives up a profile until the master asks for it again.
func (m *Manager) fail(name, reason string) {
	m.news.Failed[name] = fmt.Sprintf("profile %q could not start a worker: %s", name, reason)
	delete(m.pools, name)
	m.demands = slices.DeleteFunc(slices.Clone(m.demands), func(d scheduler.Demand) bool { return d.Profile == name })
}

func (m *Manager) takeNews() (news News, changed bool) {
	const endedShown = 50
	shown := make([]api.Launch, 0, len(m.launches))
	ended := 0
	for i, l := range slices.Backward(m.launches) {
		if l.over {
			ended++
		}
		if l.over && ended > endedShown {
			m.launches = slices.Delete(m.launches, i, i+1)
			continue
		}
		shown = append(shown, l.view())
	}
	slices.Reverse(shown)
	news, m.news = m.news, noNews()
	items := len(news.Failed) + len(news.Unfit) + len(news.Ended) + len(news.Notices)
	changed = items > 0 || !slices.Equal(shown, m.shown) || !slices.Equal(news.Complete, m.complete)
	m.shown, m.complete = shown, news.Complete
	return news, changed
}
