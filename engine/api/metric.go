package api

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// A Number is a metric's value. In JSON, those that are not finite are the strings "NaN", "Infinity" and "-Infinity".
type Number float64

// MarshalJSON implements [json.Marshaler].
func (n Number) MarshalJSON() ([]byte, error) {
	switch value := float64(n); {
	case math.IsNaN(value):
		return []byte(`"NaN"`), nil
	case math.IsInf(value, 1):
		return []byte(`"Infinity"`), nil
	case math.IsInf(value, -1):
		return []byte(`"-Infinity"`), nil
	default:
		return json.Marshal(value)
	}
}

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Number) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	*n = Number(value)
	return err
}

// MaxCurves is the most curves that one query returns.
const MaxCurves = 500

// A CurveQuery asks for the curves of one metric.
type CurveQuery struct {
	Run    RunID
	Metric string
	// Step may be left out if [Steering.Metrics] has the name.
	Step string
	// Tasks come first. The running tasks follow, and then the others by index, up to [MaxCurves].
	Tasks []int
}

// A Curve is the course of a metric in one task, in a few hundred points at most.
type Curve struct {
	Index  int     `json:"index"`
	Points []Point `json:"points"`
}

// A Point is one reported value.
type Point struct {
	// Report counts the task's values of this metric from 1.
	Report int `json:"report"`
	// Progress is how far the task was, from 0 to 1. It is negative if that was unknown.
	Progress float64 `json:"progress"`
	Value    Number  `json:"value"`
}

// Code says which code a run's tasks ran.
type Code struct {
	// Checkouts holds the git repository of the working folder, and those of the scripts, as they were at submission.
	Checkouts []Checkout `json:"git,omitempty"`
	// Scripts has an entry for each version of each script that the command names.
	Scripts []Script `json:"scripts,omitempty"`
	// Drivers holds the versions of the NVIDIA driver under which tasks ran.
	Drivers []string `json:"drivers,omitempty"`
}

// A Checkout is the state of a git repository.
type Checkout struct {
	Dir    string `json:"dir"`
	Commit string `json:"commit"`
	// Changed lists the first files with uncommitted changes.
	Changed []string `json:"changed,omitempty"`
	// Diff is the name of the file in the output folder that holds those changes.
	Diff string `json:"diff,omitempty"`
	// Note says why the record of those changes is incomplete, if it is.
	Note string `json:"note,omitempty"`
}

// A Script is one version of a file.
type Script struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	// Tasks lists those whose latest attempt started with this version, as in "0-3, 7".
	Tasks string `json:"tasks"`
}
