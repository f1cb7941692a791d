package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drover/app/internal/doctor"
	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/units"
)

func (c *cli) gpusCommand() *cobra.Command {
	cmd := command("gpus", cobra.NoArgs, "List the GPUs and who else is using them, or switch one off or on")
	history := cmd.Flags().Bool("history", false, "show each card's load and memory over the last day")
	cmd.RunE = c.action(func(ctx context.Context, _ []string) error {
		if *history {
			return c.printGPUHistory(ctx)
		}
		return c.printGPUs(ctx)
	})
	add := func(word string, action api.WorkerAction, short string) {
		sub := command(word+" GPU", cobra.ExactArgs(1), short)
		sub.Long = short + ".\n\nGPU is an index on this host, HOST:INDEX, or the start of a UUID."
		var now bool
		if action == api.GPUOff {
			sub.Flags().BoolVar(&now, "now", false, "move its tasks away, from their checkpoints if they have any")
		}
		sub.RunE = c.action(func(ctx context.Context, args []string) error {
			control := api.WorkerControl{Action: action, GPU: args[0]}
			if now {
				control.Action = api.GPUOffNow
			}
			if host, gpu, found := strings.Cut(args[0], ":"); found {
				control.Worker, control.GPU = host, gpu
			}
			if err := c.client().ControlWorker(ctx, control); err != nil {
				return err
			}
			return c.printGPUs(ctx)
		})
		cmd.AddCommand(sub)
	}
	add("off", api.GPUOff, "Let a GPU finish its tasks, and give it no more")
	add("on", api.GPUOn, "Give tasks again to a GPU that was switched off or set aside")
	return cmd
}

func (c *cli) printGPUs(ctx context.Context) error {
	workers, err := c.workers(ctx)
	if err != nil {
		return err
	}
	gpus := []api.GPU{}
	for _, w := range workers {
		if w.State != api.WorkerLost {
			gpus = append(gpus, w.GPUs...)
		}
	}
	t := newTable()
	if len(gpus) > 0 {
		t.row("WORKER", "GPU", "NAME", "MEMORY USED", "BUSY", "")
	} else if !slices.ContainsFunc(workers, func(w api.Worker) bool { return w.DriverPending }) {
		t.row("No GPUs.")
	}
	for _, g := range gpus {
		t.row(g.Worker, g.Index, g.Name, view.MemoryUse(&g), view.Utilization(&g), gpuNotes(&g))
	}
	for _, w := range workers {
		if w.Note != "" {
			t.row(w.Name + ": " + w.Note)
		}
	}
	return c.print(gpus, t.flush()+otherProcesses(gpus))
}

func gpuNotes(g *api.GPU) string {
	notes := []string{g.Problem, view.Climate(g)}
	if g.SetAside {
		notes[0] = "set aside: " + g.Problem
	}
	if g.Off {
		notes = append(notes, "switched off")
	}
	for _, p := range g.Others {
		memory := ""
		if p.Memory != nil {
			memory = units.FormatSize(*p.Memory)
		}
		details := joinParts(p.User, fmt.Sprint("pid ", p.PID), memory)
		notes = append(notes, cmp.Or(p.Name, "a process")+" ("+details+")")
	}
	return joinParts(notes...)
}

// workers returns the workers with empty lists in place of nil, which JSON would print as null.
func (c *cli) workers(ctx context.Context) ([]api.Worker, error) {
	workers, err := c.client().Workers(ctx)
	workers = nonNil(workers)
	for i := range workers {
		w := &workers[i]
		w.GPUs = nonNil(w.GPUs)
		for j := range w.GPUs {
			w.GPUs[j].Others = nonNil(w.GPUs[j].Others)
		}
	}
	return workers, err
}

func (c *cli) workersCommand() *cobra.Command {
	cmd := command("workers", cobra.NoArgs, "List the workers, or drain, enable or remove one")
	cmd.RunE = c.action(func(ctx context.Context, _ []string) error { return c.printWorkers(ctx) })
	add := func(action api.WorkerAction, short string) {
		sub := command(string(action)+" WORKER", cobra.ExactArgs(1), short)
		sub.RunE = c.action(func(ctx context.Context, args []string) error {
			if err := c.client().ControlWorker(ctx, api.WorkerControl{Worker: args[0], Action: action}); err != nil {
				return err
			}
			return c.printWorkers(ctx)
		})
		cmd.AddCommand(sub)
	}
	add(api.Drain, "Let a worker finish its tasks, and give it no more")
	add(api.Enable, "Give tasks again to a worker that was drained or set aside")
	add(api.Remove, "End a worker; its tasks run elsewhere")
	return cmd
}

func (c *cli) printWorkers(ctx context.Context) error {
	workers, err := c.workers(ctx)
	if err != nil {
		return err
	}
	t := newTable("WORKER", "HOST", "STATE", "GPUS", "SLOTS", "RUNNING", "MEMORY FREE", "HEARD", "")
	for _, w := range workers {
		heard := view.Ago(w.Heartbeat, time.Now())
		t.row(w.Name, w.Host, w.State, len(w.GPUs), w.Slots, w.Running, view.FreeMemory(w), heard,
			joinParts(w.Profile, w.Note, view.Leaves(w)))
	}
	return c.print(workers, t.flush())
}

func (c *cli) tokenCommand() *cobra.Command {
	cmd := command("token", cobra.NoArgs, "Print the token with which a worker joins")
	cmd.Long = cmd.Short + ". It holds a secret. From now on the master accepts other hosts."
	cmd.Example = "  drover token | ssh node1 drover worker --join -"
	replace := cmd.Flags().Bool("replace", false, "make a new secret; workers that have joined stay")
	cmd.RunE = c.action(func(ctx context.Context, _ []string) error {
		token, err := c.client().Token(ctx, api.TokenQuery{Replace: *replace})
		if err != nil {
			return err
		}
		return c.print(map[string]string{"token": token}, token+"\n")
	})
	return cmd
}

func (c *cli) doctorCommand() *cobra.Command {
	cmd := command("doctor", cobra.NoArgs, "Check the driver, display, network, disk, ssh, Slurm and logging out")
	gpus := cmd.Flags().Bool("gpus", false, "instead run a CUDA task on each free GPU; exit 1 if any fails or none ran")
	cmd.RunE = c.action(func(ctx context.Context, _ []string) error {
		if !*gpus {
			return c.printFindings(doctor.Check(ctx, c.home, c.client()))
		}
		if c.attach != "" {
			return usagef("--gpus tests the machine that it runs on; run it on %s itself", c.attach)
		}
		findings, proved := doctor.ProveGPUs(ctx, c.client())
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := c.printFindings(findings); err != nil || proved {
			return err
		}
		return exitStatus(statusFailed)
	})
	return cmd
}

func (c *cli) printFindings(findings []doctor.Finding) error {
	t := newTable()
	for _, f := range findings {
		if f.OK {
			t.row("ok", f.Name, f.Detail)
		} else {
			t.row("!!", f.Name, f.Detail)
			t.row("", "", "Fix: "+f.Fix)
		}
	}
	return c.print(findings, t.flush())
}
