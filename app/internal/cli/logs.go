package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"drover/engine/api"
)

func (c *cli) logsCommand() *cobra.Command {
	cmd := command("logs RUN INDEX", cobra.ExactArgs(2), "Print a task's output, byte for byte")
	cmd.Long = "Print a task's standard output and then its standard error, byte for byte."
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the task has ended")
	onlyOut := cmd.Flags().Bool("stdout", false, "only its standard output")
	onlyErr := cmd.Flags().Bool("stderr", false, "only its standard error")
	rank := cmd.Flags().Int("rank", 0, "with gang = N, the member whose output to print")
	cmd.MarkFlagsMutuallyExclusive("stdout", "stderr")
	cmd.RunE = c.onRun(func(ctx context.Context, id api.RunID, rest []string) error {
		if c.json {
			return usagef("a log is not JSON: leave out --json, or use drover why")
		}
		c.waitsForRun.Store(*follow)
		names := []string{api.StdoutLog, api.StderrLog}
		if *onlyOut {
			names = names[:1]
		} else if *onlyErr {
			names = names[1:]
		}
		return c.printLogs(ctx, id, rest[0], *rank, names, *follow)
	})
	return cmd
}

func (c *cli) printLogs(ctx context.Context, id api.RunID, index string, rank int, names []string, follow bool) error {
	offsets := make([]int64, len(names))
	attempt := 0
	for {
		// The state is read before the logs, so that the last pass sees all that the task wrote.
		task, err := c.findTask(ctx, id, index)
		if err != nil {
			return err
		}
		if rank < 0 || task.Attempts > 0 && rank >= max(len(task.Members), 1) {
			return usagef("task %d has no rank %d: with gang = N, its ranks are 0 to N-1", task.Index, rank)
		}
		if attempt > 0 && task.Attempts > attempt {
			clear(offsets)
		}
		attempt, index = task.Attempts, task.Name()
		for i, name := range names {
			path := api.RunPath{Run: id, Path: task.LogDir(rank) + "/" + name}
			if err := c.copyLog(ctx, path, &offsets[i]); err != nil {
				return err
			}
		}
		if !follow || task.State.Ended() {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// copyLog prints a log from *offset up to the length that it has now.
func (c *cli) copyLog(ctx context.Context, path api.RunPath, offset *int64) error {
	for end := int64(-1); end < 0 || *offset < end; {
		chunk, err := c.client().ReadFile(ctx, api.ReadQuery{RunPath: path, Offset: *offset})
		if err != nil || len(chunk.Data) == 0 {
			return err
		}
		if _, err := c.stdout.Write(chunk.Data); err != nil {
			return err
		}
		*offset += int64(len(chunk.Data))
		if end < 0 {
			end = chunk.Size
		}
	}
	return nil
}
