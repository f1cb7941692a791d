package record

import (
	"reflect"
	"testing"

	"drover/engine/runfile"
	"drover/transport"
)

// fill gives every exported field a value other than its zero value.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Name != "Packed" && field.Name != "Steps" {
				fill(v.Field(i))
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString("task")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(3).Convert(v.Type()))
	}
}

// A new field of runfile.Job fails this test until it is stored, in messages.Recipe or in StoredJob.
func TestEveryFieldOfAJobIsStored(t *testing.T) {
	job := &runfile.Job{}
	fill(reflect.ValueOf(job).Elem())
	job.Steps = []*runfile.Job{{Keep: "a < 1"}}
	order := &Order{Job: job, Marker: "m", Weights: []float32{2}}
	// Journals of version 1 hold the job's fields by their names, as this does.
	type byNames struct {
		Job     *runfile.Job
		Marker  string
		Weights []float32
	}
	now, err := transport.Marshal(order.Stored())
	if err != nil {
		t.Fatal(err)
	}
	earlier, err := transport.Marshal(&byNames{job, order.Marker, order.Weights})
	if err != nil {
		t.Fatal(err)
	}
	for _, data := range [][]byte{now, earlier} {
		var stored StoredOrder
		if err := transport.Unmarshal(data, &stored); err != nil {
			t.Fatal(err)
		}
		if got := stored.restore(); !reflect.DeepEqual(got, order) {
			t.Errorf("the job\n%+v\ncame back as\n%+v", job, got.Job)
		}
	}
}
