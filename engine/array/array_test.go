package array_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drover/engine/array"
)

const interpreter = "/usr/bin/python3"

func python(t *testing.T, args ...string) {
	t.Helper()
	if err := exec.Command(interpreter, "-c", "import mrcfile, numpy").Run(); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs Debian's python3-mrcfile and python3-numpy")
	}
	if out, err := exec.Command(interpreter, args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestReadsWhatPythonWrites(t *testing.T) {
	dir := t.TempDir()
	python(t, "testdata/wild.py", dir)
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(paths) < 150 {
		t.Fatalf("only %d files", len(paths))
	}
	for _, path := range paths {
		name := filepath.Base(path)
		h, values, err := array.Load[float64](path)
		if err != nil {
			t.Error(err)
			continue
		}
		if !strings.HasPrefix(name, "large") && !slices.Equal(h.Shape, []int{3, 4, 5}) {
			t.Errorf("%s is %s", name, h)
		}
		if g := h.Geometry; h.Format == array.MRC && (g.PixelSize != [3]float64{1.5, 1.5, 1.5} || g.Origin != [3]float32{1, 2, 3}) {
			t.Errorf("%s has %+v", name, g)
		}
		for i, v := range values {
			if v != float64(i%101) {
				t.Errorf("%s: element %d is %v", name, i, v)
				break
			}
		}
	}
}

func TestPythonAcceptsWhatIsWritten(t *testing.T) {
	dir := t.TempDir()
	values := make([]float64, 60)
	for i := range values {
		values[i] = float64(i)
	}
	for kind := array.Int8; kind <= array.Float64; kind++ {
		for _, format := range []array.Format{array.MRC, array.NPY} {
			h := array.Header{Format: format, Type: kind, Shape: []int{3, 4, 5}}
			h.Geometry.PixelSize = [3]float64{2, 2, 2}
			if h.Check() != nil {
				continue
			}
			if err := array.Save(filepath.Join(dir, fmt.Sprint(kind, ".", format)), h, values); err != nil {
				t.Fatal(err)
			}
		}
	}
	odd := array.Header{Format: array.MRC, Type: array.Float32, Shape: []int{1, 1, 2}}
	if err := array.Save(filepath.Join(dir, "nan"), odd, []float64{1, math.NaN()}); err != nil {
		t.Fatal(err)
	}
	python(t, "-c", `
import glob, os, sys, mrcfile, numpy as np
os.chdir(sys.argv[1])
want = np.arange(60).reshape(3, 4, 5)
assert len(glob.glob("*.MRC")) == 6 and len(glob.glob("*.NPY")) == 11
assert mrcfile.validate("nan")
for name in glob.glob("*.MRC"):
    assert mrcfile.validate(name), name
    with mrcfile.open(name) as m:
        assert (m.data == want).all() and m.voxel_size.z == 2, name
for name in glob.glob("*.NPY"):
    got = np.load(name)
    assert (got == want).all() and got.dtype.name == name[:-4], name
`, dir)
}

func TestMapsFromEMDB(t *testing.T) {
	const data = "../../../shared/data"
	if _, err := os.Stat(data); err != nil {
		t.Skip("no maps in ../shared/data")
	}
	dir := t.TempDir()
	for _, name := range []string{"EMD-3001.map", "EMD-3197.map", "emd_3197.map.gz"} {
		h, values, err := array.Load[float32](filepath.Join(data, name))
		if err != nil {
			t.Fatal(err)
		}
		if err := array.Save(filepath.Join(dir, name+".mrc"), h, values); err != nil {
			t.Fatal(err)
		}
		python(t, "-c", `
import sys, mrcfile
a, b = mrcfile.open(sys.argv[1]), mrcfile.open(sys.argv[2])
stored = [int(a.header.maps), int(a.header.mapr), int(a.header.mapc)]
assert (a.data.transpose([stored.index(axis) for axis in (3, 2, 1)]) == b.data).all()
assert a.voxel_size == b.voxel_size and mrcfile.validate(sys.argv[2])
`, filepath.Join(data, name), filepath.Join(dir, name+".mrc"))
	}
}

func sample(t testing.TB, format array.Format) []byte {
	path := filepath.Join(t.TempDir(), "a")
	if err := array.Save(path, array.Header{Format: format, Type: array.Int16, Shape: []int{1, 2, 3}}, make([]int16, 6)); err != nil {
		t.Fatal(err)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func packed(raw []byte) []byte {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = z.Write(raw)
	_ = z.Close()
	return b.Bytes()
}

func TestRefusals(t *testing.T) {
	mrc, npy := sample(t, array.MRC), sample(t, array.NPY)
	with := func(offset int, v uint32) []byte {
		raw := slices.Clone(mrc)
		binary.LittleEndian.PutUint32(raw[offset:], v)
		return raw
	}
	damaged := packed(mrc)
	damaged[len(damaged)-6]++
	for i, c := range []struct {
		raw  []byte
		want string
	}{
		{nil, "too short"},
		{bytes.Repeat([]byte("text"), 500), "not an MRC or NPY file"},
		{mrc[:len(mrc)-1], "needs 12 bytes of data, and it holds 11"},
		{with(8, 1<<30), "the file is short"},
		{packed(with(8, 1<<30)), "the file is short"},
		{with(92, 1<<30), "it holds 0"},
		{with(12, 4), "mode 4 is not supported"},
		{damaged, "checksum"},
		{npy[:20], "cut short"},
		{npy[:len(npy)-1], "the file is short"},
		{bytes.Replace(npy, []byte("<i2"), []byte("<c8"), 1), `"c8" is not supported`},
		{bytes.Replace(npy, []byte("Y\x01"), []byte("Y\x04"), 1), "version 4"},
		{bytes.Replace(npy, []byte("1, 2, 3, ), }                "), []byte("4294967296, 4294967296,    )}"), 1), "more than"},
	} {
		if _, err := array.NewReader(bytes.NewReader(c.raw), int64(len(c.raw))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("case %d: got %v, want %q", i, err, c.want)
		}
	}
}

func TestHalfRoundsOnce(t *testing.T) {
	// Just above the midpoint of two halves, by less than a float32 can tell.
	values := []float64{1 + 0x1p-11 + 0x1p-40}
	raw := make([]byte, 2)
	array.Encode(raw, array.Float16, values)
	array.Decode(values, raw, array.Float16)
	if values[0] != 1+0x1p-10 {
		t.Fatalf("got %v", values[0])
	}
}

func FuzzReader(f *testing.F) {
	for _, format := range []array.Format{array.MRC, array.NPY} {
		raw := sample(f, format)
		f.Add(raw)
		f.Add(packed(raw))
		f.Add(bytes.Replace(raw, []byte("False"), []byte("True "), 1))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		r, err := array.NewReader(bytes.NewReader(raw), int64(len(raw)))
		if err != nil {
			return
		}
		defer r.Close()
		if err := array.Read(r, make([]float64, r.Len()), 0); err != nil {
			t.Fatalf("%s was accepted, but: %v", r.Header, err)
		}
	})
}
