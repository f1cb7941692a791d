package master_test

import (
	"fmt"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/client"
	"drover/engine/home"
)

func BenchmarkRestart(b *testing.B) {
	const tasks = 1_000_000
	h := home.At(b.TempDir(), "host")
	schedule(b, h, tasks)
	began := time.Now()
	c := client.Open(client.Options{Home: h})
	defer c.Close()
	run := must(c.Run(b.Context(), 1))
	ready := time.Since(began)
	last := must(c.Tasks(b.Context(), api.TaskQuery{Run: 1, Offset: tasks - 1})).Tasks[0]
	if run.Counts.Succeeded != tasks || last.State != api.Succeeded {
		b.Fatalf("the history has %+v, and %+v", run.Counts, last)
	}
	fmt.Printf("\nrestart with %d finished tasks: ready after %s, the last task read after %s\n", tasks, ready, time.Since(began))
}
