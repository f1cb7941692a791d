package collective_test

import (
	"context"
	"fmt"
	"log"

	"drover/engine/collective"
)

// Each task of a gang counts its own share, and all learn the totals.
func ExampleAllReduce() {
	ctx := context.Background()
	g, err := collective.Join(ctx)
	if err != nil {
		log.Fatal(err)
	}
	counts := make([]int64, 10)
	for n := g.Rank(); n < 1000; n += g.Size() {
		counts[n*n%10]++
	}
	if err := collective.AllReduce(ctx, g, counts, collective.Sum[int64]()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(counts)
}

// Any associative function can be an operation.
func ExampleOp() {
	either := collective.Op[uint8]{Name: "or", Combine: func(low, high []uint8) {
		for i, v := range high {
			low[i] |= v
		}
	}}
	ctx := context.Background()
	g, err := collective.Join(ctx)
	if err != nil {
		log.Fatal(err)
	}
	mask := make([]uint8, 512*512)
	mask[g.Rank()] = 1
	if err := collective.Reduce(ctx, g.Labelled("512×512"), mask, either, 0); err != nil {
		log.Fatal(err)
	}
}
