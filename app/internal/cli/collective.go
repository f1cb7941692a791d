package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drover/engine/array"
	"drover/engine/collective"
)

// A groupCall is one use of drover collective.
type groupCall struct {
	*cli
	group             *collective.Group
	name, op, numbers string
	root              int
	in, out           string
	words             []string
}

func (c *cli) collectiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "collective {barrier | allreduce | reduce | broadcast | allgather} [VALUE...]",
		Short: "Combine or share data among the tasks of a gang",
		Long: `Combine or share data among the tasks of a gang. Every task must make the same call.

The data is either the values, and the result is printed, or the array in --in, and the
result goes to --out. A broadcast takes any words or any file, and only from the root.`,
		Example: `  total=$(drover collective allreduce --op sum "$count")
  drover collective reduce --op max --in mine.npy --out best.npy
  drover collective broadcast --in model.pt --out model.pt`,
		Args:      cobra.MinimumNArgs(1),
		ValidArgs: []string{"barrier", "allreduce", "reduce", "broadcast", "allgather"},
	}
	call := groupCall{cli: c}
	cmd.Flags().StringVar(&call.op, "op", "sum", "sum, product, min or max")
	cmd.Flags().IntVar(&call.root, "root", 0, "the rank that a reduce goes to, or a broadcast comes from")
	cmd.Flags().StringVar(&call.numbers, "type", "float64", "the type of the values: float64 or int64")
	cmd.Flags().StringVar(&call.in, "in", "", "this task's `FILE`")
	cmd.Flags().StringVar(&call.out, "out", "", "the `FILE` for the result")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		call.name, call.words = args[0], args[1:]
		if call.group, err = collective.Join(ctx); errors.Is(err, collective.ErrNoGang) {
			return usagef("%v", err)
		} else if err != nil {
			return err
		}
		if err = call.run(ctx); err != nil {
			// The script may well go on, and the others must not wait for this call.
			call.group.Abort(ctx, err)
		}
		return err
	}
	return cmd
}

func (g groupCall) run(ctx context.Context) error {
	switch {
	case !slices.Contains([]string{"barrier", "allreduce", "reduce", "broadcast", "allgather"}, g.name):
		return usagef("unknown collective %q: use barrier, allreduce, reduce, broadcast or allgather", g.name)
	case g.name == "barrier":
		return g.group.Barrier(ctx)
	case g.in != "" && len(g.words) > 0:
		return usagef("give either values or --in, not both")
	case g.name == "broadcast":
		return g.broadcast(ctx)
	case g.in != "":
		return g.onArray(ctx)
	case len(g.words) == 0 || g.out != "":
		return usagef("%s needs values, or --in and --out", g.name)
	case g.numbers == "int64":
		return onValues(ctx, g, func(word string) (int64, error) { return strconv.ParseInt(word, 10, 64) },
			func(v int64) string { return strconv.FormatInt(v, 10) })
	case g.numbers == "float64":
		return onValues(ctx, g, func(word string) (float64, error) { return strconv.ParseFloat(word, 64) },
			func(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) })
	}
	return usagef("unknown type %q: use float64 or int64", g.numbers)
}

func (g groupCall) getsResult() bool { return g.name != "reduce" || g.group.Rank() == g.root }

func (g groupCall) broadcast(ctx context.Context) (err error) {
	data := []byte(strings.Join(g.words, " ") + "\n")
	if g.group.Rank() == g.root && g.in != "" {
		if data, err = os.ReadFile(g.in); err != nil {
			return err
		}
	}
	size := []int64{int64(len(data))}
	if err := collective.Broadcast(ctx, g.group.Labelled("a length"), size, g.root); err != nil {
		return err
	}
	if g.group.Rank() != g.root {
		data = make([]byte, size[0])
	}
	if err := collective.Broadcast(ctx, g.group, data, g.root); err != nil {
		return err
	}
	switch {
	case g.out != "":
		return os.WriteFile(g.out, data, 0o666)
	case g.json:
		return g.printJSON(strings.TrimSuffix(string(data), "\n"))
	}
	_, err = g.stdout.Write(data)
	return err
}

func combine[T array.Number](ctx context.Context, g groupCall, data []T) ([]T, error) {
	ops := []collective.Op[T]{collective.Sum[T](), collective.Product[T](), collective.Min[T](), collective.Max[T]()}
	at := slices.IndexFunc(ops, func(op collective.Op[T]) bool { return op.Name == g.op })
	switch {
	case at < 0:
		return nil, usagef("unknown operation %q: use sum, product, min or max", g.op)
	case g.name == "allgather":
		return collective.AllGather(ctx, g.group, data)
	case g.name == "reduce":
		return data, collective.Reduce(ctx, g.group, data, ops[at], g.root)
	}
	return data, collective.AllReduce(ctx, g.group, data, ops[at])
}

func onValues[T array.Number](ctx context.Context, g groupCall, parse func(string) (T, error), format func(T) string) (err error) {
	values := make([]T, len(g.words))
	for i, word := range g.words {
		if values[i], err = parse(word); err != nil {
			return usagef("%q is not a number of type %s", word, g.numbers)
		}
	}
	if values, err = combine(ctx, g, values); err != nil || !g.getsResult() {
		return err
	}
	if g.json {
		return g.printJSON(values)
	}
	for row := range slices.Chunk(values, len(g.words)) {
		for i, v := range row {
			g.words[i] = format(v)
		}
		fmt.Fprintln(g.stdout, strings.Join(g.words, " "))
	}
	return nil
}

func (g groupCall) onArray(ctx context.Context) error {
	if g.out == "" && g.getsResult() {
		return usagef("--in needs --out")
	}
	r, err := array.Open(g.in)
	if err != nil {
		return err
	}
	defer r.Close()
	g.group = g.group.Labelled(r.String())
	return map[array.Type]func(context.Context, groupCall, *array.Reader) error{
		array.Int8: onElements[int8], array.Int16: onElements[int16], array.Int32: onElements[int32], array.Int64: onElements[int64],
		array.Uint8: onElements[uint8], array.Uint16: onElements[uint16], array.Uint32: onElements[uint32], array.Uint64: onElements[uint64],
		array.Float16: onElements[float32], array.Float32: onElements[float32], array.Float64: onElements[float64],
	}[r.Type](ctx, g, r)
}

func onElements[T array.Number](ctx context.Context, g groupCall, r *array.Reader) error {
	values := make([]T, r.Len())
	if err := array.Read(r, values, 0); err != nil {
		return fmt.Errorf("%s: %w", g.in, err)
	}
	values, err := combine(ctx, g, values)
	if err != nil || !g.getsResult() {
		return err
	}
	h := r.Header
	if g.name == "allgather" {
		if len(h.Shape) == 0 {
			h.Shape = []int{1}
		}
		h.Shape[0] *= g.group.Size()
	}
	return array.Save(g.out, h, values)
}
