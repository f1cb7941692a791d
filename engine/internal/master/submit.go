package master

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"drover/engine/api"
	"drover/engine/internal/config/settings"
	"drover/engine/internal/files/checkout"
	"drover/engine/internal/files/collect"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/launch"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/protocol/rpc"
	"drover/engine/runfile"
)

// submissions takes new runs from clients. A submission flows one way: it is checked and gets its folder off the loop,
// is given to the scheduler in one event, is recorded, and only then reaches workers.
type submissions struct {
	*Master
	// underWay maps the key of a submission to a channel that is closed when that submission is done.
	underWay sync.Map
}

func usage(err error) error { return &api.UsageError{Message: err.Error()} }

// submit answers a repeated submission with the run of the first. A client repeats it if its master went away.
func (s *submissions) submit(ctx context.Context, q rpc.Submission) (api.Run, error) {
	defer s.lock(q.Key)()
	id, err := s.catalog.submitted(q.Key), s.commits.problem()
	var prepared scheduler.Submission
	if err == nil && id == 0 {
		prepared, err = s.prepare(q)
	}
	if err != nil {
		return api.Run{}, err
	}
	// The key stays locked until the catalog has it, even if the client has gone.
	err = s.loop.durably(context.WithoutCancel(ctx), func() error {
		if id == 0 {
			id = s.loop.s.Runs.Submit(prepared)
		}
		return nil
	})
	if err != nil {
		return api.Run{}, err
	}
	run, err := monitor{s.Master}.summary(ctx, id)
	s.log.Info("run submitted", "run", id, "name", run.Name)
	return run, err
}

func (s *submissions) lock(key string) (unlock func()) {
	done := make(chan struct{})
	for {
		other, taken := s.underWay.LoadOrStore(key, done)
		if !taken {
			return func() {
				s.underWay.Delete(key)
				close(done)
			}
		}
		<-other.(chan struct{})
	}
}

// check finds every mistake in a submission that can be known before it runs.
func (s *submissions) check(q *api.Submission) (*record.Order, error) {
	// A client on another host has no environment or folder that means anything here.
	if q.Env == nil {
		q.Env = os.Environ()
	}
	if !filepath.IsAbs(q.Dir) {
		user, _ := os.UserHomeDir()
		q.Dir = filepath.Join(user, q.Dir)
	}
	q.Remote = q.Remote || s.hasOtherHosts()
	q.Pack = true
	job, err := runfile.Load(q.Source, s.library.panels)
	if err != nil {
		return nil, err
	}
	s.config.begin(workChecking, job.Name)
	weights, err := job.Weights()
	if err != nil {
		return nil, err
	}
	for _, own := range append([]*runfile.Job{job}, job.Steps...) {
		if err := checkProfile(s.library, own); err != nil {
			return nil, &runfile.Error{File: q.File, Key: "profile", Message: err.Error()}
		}
	}
	order := &record.Order{Job: job, Env: q.Env, Weights: weights, Elsewhere: s.config.NoLocalWorker}
	for _, name := range job.After {
		id := s.catalog.find(name)
		if id == 0 {
			const text = "after: there is no run %q; give the id or name of one that `drover status` lists"
			return nil, &runfile.Error{File: q.File, Key: "after", Message: fmt.Sprintf(text, name)}
		}
		order.After = append(order.After, id)
	}
	return order, nil
}

// hasOtherHosts reports whether tasks without a profile may run on another host.
func (m *Master) hasOtherHosts() bool {
	elsewhere := func(w record.Worker) bool { return !w.Hello.Local && w.Profile == "" }
	return m.config.NoLocalWorker || m.catalog.hasWorker(elsewhere)
}

// checkProfile also gives the job its profile's exact name.
func checkProfile(l *library, job *runfile.Job) error {
	if job.Profile == "" {
		return nil
	}
	p, err := l.profiles.Load(job.Profile)
	if err != nil {
		return err
	}
	job.Profile = p.Name
	return cmp.Or(launch.Check(p, job.Resources), launch.CheckGang(p, job))
}

// prepare does all of a submission's work with files.
func (s *submissions) prepare(q rpc.Submission) (none scheduler.Submission, err error) {
	order, err := s.check(&q.Submission)
	if err != nil {
		return none, err
	}
	order.Marker, order.Limits, order.Caller = q.Key, q.Limits, q.Caller
	if q.Caller != nil {
		q.Output = filepath.Join(s.config.Home.State, "exec", rand.Text())
	}
	if err := s.library.reload(order.Job.Panel); err != nil {
		return none, err
	}
	// The environment of a master that drover started is some earlier submitter's, and does not count.
	env := q.Env
	if s.config.Served {
		env = append(os.Environ(), env...)
	}
	environment, err := settings.Timeouts(env)
	if err != nil {
		return none, usage(err)
	}
	output, err := claimFolder(q, order.Job)
	if err != nil {
		return none, usage(err)
	}
	if q.Caller == nil {
		order.Checkouts = checkout.Record(s.loop.ctx, order.Job.Dir, order.Job.Scripts, output)
	}
	for _, c := range order.Checkouts {
		if c.Diff != "" {
			q.Limits.Restrict(filepath.Join(output, c.Diff))
		}
	}
	sub := scheduler.Submission{Order: order, Output: output, Environment: environment}
	sub.Sifted = sift(new(collect.Sieve), order.Job, output, 0)
	sub.Steps, err = ordersOfSteps(order, output, nil)
	return sub, cmp.Or(err, claimSteps(order, output))
}

func claimFolder(q rpc.Submission, job *runfile.Job) (output string, err error) {
	existed := false
	if q.Output == "" {
		output, err = outdir.ClaimNew(q.Dir, job.Name, time.Now(), q.Key, job.Text)
	} else {
		output = q.Output
		if !filepath.IsAbs(output) {
			output = filepath.Join(q.Dir, output)
		}
		_, err = os.Stat(output)
		existed = err == nil
		err = outdir.Claim(output, q.Key, job.Text)
	}
	if err != nil {
		return "", err
	}
	if !existed {
		q.Limits.Restrict(output)
	}
	q.Limits.Restrict(filepath.Join(output, outdir.RunFile), filepath.Join(output, outdir.MarkerFile))
	return output, nil
}

func (s *submissions) preview(_ context.Context, q api.Submission) (api.Preview, error) {
	order, err := s.check(&q)
	if err != nil {
		return api.Preview{}, err
	}
	const shown = 5
	job := order.Job
	p := api.Preview{Name: job.Name, Commands: []string{}, Warnings: job.Doubts, Notes: job.Notes}
	for _, own := range job.WithTasks() {
		p.Count += own.Count()
		for index := range min(max(own.Count(), 1), max(shown/max(len(job.Steps), 1), 1)) {
			p.Commands = append(p.Commands, own.Display(index))
		}
	}
	_ = s.library.reload(job.Panel) // a submission reports what is wrong there
	err = s.loop.do(func() error {
		p.PeakGPUMemory, p.ShortLimit = s.loop.s.Read.Peak(job), s.loop.s.Read.ShortLimit(job)
		return nil
	})
	return p, err
}

func (s *submissions) plan(ctx context.Context, q api.Submission) (api.Plan, error) {
	order, err := s.check(&q)
	if err == nil {
		err = s.loop.until(ctx, s.supply.LocalReady)
	}
	if err != nil {
		return api.Plan{}, err
	}
	if len(order.Job.Steps) > 0 {
		return api.Plan{}, usage(errors.New("plan compares the strategies for one command; give it a run without steps"))
	}
	forecast, err := read(s.loop, func() scheduler.Forecast { return s.loop.s.Read.Forecast(order) })
	if err != nil {
		return api.Plan{}, err
	}
	return forecast.Plan(), nil
}
