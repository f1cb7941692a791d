package metrics

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// A folder is a task's. Each write gives its file a later time, however fine the clock is.
type folder struct {
	testing.TB
	path   string
	writes time.Duration
}

func newFolder(t testing.TB) *folder { return &folder{TB: t, path: t.TempDir()} }

func (f *folder) attempt() *attempt { return newAttempt(f, Config{Folder: f.path}) }

func (f *folder) write(name, text string) {
	f.Helper()
	path := filepath.Join(f.path, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	f.writes += time.Microsecond
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		f.Fatal(err)
	}
	_ = os.Chtimes(path, time.Time{}, time.Now().Add(f.writes))
}

func (a *attempt) pollTwice() {
	a.Poll()
	a.Poll()
}

func framed(event []byte) string {
	checksum := func(data []byte) uint32 {
		return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
	}
	frame := binary.LittleEndian.AppendUint64(nil, uint64(len(event)))
	frame = append(binary.LittleEndian.AppendUint32(frame, checksum(frame)), event...)
	return string(binary.LittleEndian.AppendUint32(frame, checksum(event)))
}

func scalarEvent(written time.Time, tag string, value float32) string {
	within := func(number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	scalar := protowire.AppendTag(within(valueTag, []byte(tag)), valueSimple, protowire.Fixed32Type)
	scalar = protowire.AppendFixed32(scalar, math.Float32bits(value))
	event := protowire.AppendTag(within(eventSummary, within(summaryValue, scalar)), eventTime, protowire.Fixed64Type)
	return framed(protowire.AppendFixed64(event, math.Float64bits(float64(written.UnixMicro())/1e6)))
}

func event(tag string, value float32) string { return scalarEvent(time.Now(), tag, value) }

func trainerState(losses ...string) string {
	var history []string
	for i, loss := range losses {
		history = append(history, fmt.Sprintf(`{"epoch": 0.5, "eval_loss": %s, "step": %d}`, loss, i+1))
	}
	return `{"best_metric": 3, "log_history": [` + strings.Join(history, ",\n") + `], "max_steps": 9}`
}

const eventFile = "runs/a/events.out.tfevents.1.host"

// Each case has the contents that a file goes through.
var histories = []struct {
	name     string
	contents []string
	want     string
}{
	{"lightning_logs/version_0/metrics.csv", []string{
		"epoch,loss,step\r\n0,3,0\r\n0,2", "epoch,loss,step\r\n0,3,0\r\n0,25,1\r\n", "", "epoch,loss,step,val\r\n0,3,0,\r\n",
		"epoch,loss,step,val\r\n0,3,0,\r\n0,25,1,\r\n0,,1,nan\r\n1,1,2,",
	}, "loss=1×3, val=NaN"},
	{"metrics.csv", []string{"\uFEFFmetric,value\n\"a, b\",1\nc,2\n"}, "a, b=1, c=2"},
	{"metrics.json", []string{`{"epoch": 1, "acc": 0.5}`, `{"epoch": 2, "acc": 0.`, `{"epoch": 2, "acc": 0.5}`}, "acc=0.5×2"},
	{"metrics.json", []string{`{"a": [3], "b": {"c": [NaN]}}`, `{"a": [3,200], "b": {"c": [NaN, 1]}}`}, "a=200×2, b/c=1×2"},
	{"metrics.json", []string{"{\"a\": 1}\n{\"a\"", "{\"a\": 1}\n{\"a\": 1}\n{\"a\": 2}\n"}, "a=2×3"},
	{"out/checkpoint-1/trainer_state.json", []string{trainerState("2"), `{"log`, trainerState("2", "1")}, "eval_loss=1×2"},
	{eventFile, []string{event("a/b", 1)[:20], event("a/b", 1) + event("hp_metric", -1)}, "a/b=1"},
	{eventFile, []string{event("a", 1) + framed(make([]byte, 2*chunkSize)) + "torn" + event("a", 2)}, "a=2×2"},
	{eventFile, []string{event("eval/loss", 2)}, "eval/loss=2"},
	{"Loss_test/events.out.tfevents.1", []string{event("Loss", 2)}, "Loss/test=2"},
	{"mdinfo", []string{amberTimings, strings.Replace(amberTimings, "74.50", "75.00", 1)}, "ns/day=75×2"},
	{"a/b/c/d/e/f/g/metrics.json", []string{`{"a": 1}`}, ""},
}

func TestEachValueOfAFileCountsOnce(t *testing.T) {
	for _, c := range histories {
		t.Run(filepath.Base(c.name), func(t *testing.T) {
			f := newFolder(t)
			a := f.attempt()
			for _, text := range c.contents {
				f.write(c.name, text)
				a.pollTwice()
			}
			a.exit(true)
			a.want(t, c.want)

			idle := f.attempt()
			idle.pollTwice()
			idle.exit(true)
			idle.want(t, "")
		})
	}
}

func TestALaterAttemptReportsOnlyWhatItWrites(t *testing.T) {
	f := newFolder(t)
	f.write("metrics.csv", "a\n1\nnan\n")
	f.write("metrics.json", `{"b": 2}`)
	f.write("checkpoint-2/trainer_state.json", trainerState("5", "NaN"))
	a := f.attempt()
	a.pollTwice()
	a.want(t, "")
	f.write("metrics.csv", "a\n1\nnan\n3\n")
	f.write("metrics.json", `{"b": 2}`)
	f.write("checkpoint-3/trainer_state.json", trainerState("5", "NaN", "4"))
	a.exit(true)
	a.want(t, "a=3, b=2, eval_loss=4")
}

func TestAFileGivesTheDigitsAndTheOutputTheSeries(t *testing.T) {
	for _, c := range []struct {
		printed   string
		succeeded bool
		want      string
	}{
		{"3.740", false, "val_loss=3.737026×2"},
		{"1.5", false, "val_loss=1.5×2"},
		{"1.5", true, "val_loss=3.737026×2"},
		{"nan", true, "val_loss=NaN×2"},
	} {
		f := newFolder(t)
		a := f.attempt()
		f.write(eventFile, event("val/loss", 5)+event("val/loss", 4)+event("val/loss", 3.737026))
		a.pollTwice()
		a.print("%s", epochBar(0, 2, "val_loss=5")+epochBar(1, 2, "val_loss="+c.printed))
		a.exit(c.succeeded)
		a.want(t, c.want)
	}
}

func TestValuesThatAreReadLateLandAtTheirRungs(t *testing.T) {
	f := newFolder(t)
	a := f.attempt()
	a.clock = a.clock.Add(-time.Minute)
	table, events := "step,a\n", ""
	for epoch := 1; epoch <= 9; epoch++ {
		a.clock = a.clock.Add(time.Second)
		a.print("drover: progress %d/18\n", epoch)
		table += fmt.Sprintf("%d,%d\n", 10*epoch-1, epoch)
		events += scalarEvent(a.clock.Add(-time.Millisecond), "before", float32(epoch)) +
			scalarEvent(a.clock.Add(time.Millisecond), "after", float32(epoch))
	}
	f.write("metrics.csv", table)
	f.write(eventFile, events)
	f.write("trainer_state.json", trainerState("2", "4", "6", "8"))
	a.pollTwice()
	if len(a.Metrics()) != 4 || len(a.Curves()) != 4 {
		t.Fatal(a)
	}
	for _, m := range a.Metrics() {
		if !slices.Equal(m.AtProgress, []float32{2, 6}) {
			t.Errorf("%+v", m)
		}
	}
}

func TestAPatternFindsTheLastValueOfALargeFile(t *testing.T) {
	f := newFolder(t)
	a := newAttempt(t, Config{Patterns: []Pattern{{"fit", `^fit to (?P<value>\S+)`, f.path + "/log"}}})
	f.write("log", "fit to 9\n"+strings.Repeat(strings.Repeat("x", 999)+"\n", 2*maxBacklog/1000)+"fit to 3.5")
	a.exit(true)
	a.want(t, "fit=3.5×2")
}

func TestOddFilesDoNotHoldTheReaderUp(t *testing.T) {
	f := newFolder(t)
	a := f.attempt()
	if syscall.Mkfifo(f.path+"/metrics.csv", 0o666) != nil || os.Symlink(".", f.path+"/loop") != nil {
		t.Fatal("cannot make the files")
	}
	f.write("z/metrics.json", `{"a": 1}`)
	a.exit(true)
	a.want(t, "a=1")
}

func FuzzFiles(f *testing.F) {
	for _, c := range histories {
		if text := c.contents[len(c.contents)-1]; len(text) < chunkSize {
			f.Add([]byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, parse := range []parser{newCSVParser(), parseJSON, parseTrainerState, newProgramParser()} {
			if _, used := parse(data, false); used < 0 || used > len(data) {
				t.Errorf("it used %d of %d bytes", used, len(data))
			}
		}
		new(events).parse(data, false)
		new(events).parse([]byte(framed(data)), false)
	})
}
