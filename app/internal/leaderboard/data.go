package leaderboard

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"drover/app/internal/view"
	"drover/engine/api"
)

// A field is a column of a CSV file.
type field struct {
	title string
	text  func(*Row) string
}

// WriteCSV writes the table with every digit. A mean's metric has a column NAME_sd too,
// and NAME_n if some mean has it from fewer than n tasks.
func (t Table) WriteCSV(w io.Writer) error {
	var fields []field
	for _, c := range t.Columns() {
		title := t.Title(c)
		if c.Kind != Metric {
			fields = append(fields, field{title, func(r *Row) string { return inert(r.Text(c)) }})
			continue
		}
		fields = append(fields, field{title, func(r *Row) string { return exact(r.Metrics, c.Name) }})
		if t.Over == "" {
			continue
		}
		fields = append(fields, field{title + "_sd", func(r *Row) string { return exact(r.Mean.SD, c.Name) }})
		if slices.ContainsFunc(t.Rows, func(r *Row) bool { return r.Mean.Fewer[c.Name] > 0 }) {
			fields = append(fields, field{title + "_n", func(r *Row) string { return strconv.Itoa(r.countOf(c.Name)) }})
		}
	}
	out := csv.NewWriter(w)
	_ = out.Write(view.Map(fields, func(f field) string { return inert(f.title) })) // Error reports a failure
	for _, r := range t.Rows {
		if err := out.Write(view.Map(fields, func(f field) string { return f.text(r) })); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// countOf is the number of tasks in a metric's mean.
func (r *Row) countOf(name string) int {
	if _, reported := r.Metrics[name]; !reported {
		return 0
	}
	return cmp.Or(r.Mean.Fewer[name], r.Mean.N)
}

// inert keeps a text from becoming a formula, and lets a negative number be a number.
func inert(text string) string {
	if _, isNumber := ParseNumber(text); isNumber {
		return text
	}
	return view.Inert(text)
}

func exact(numbers map[string]api.Number, name string) string {
	number, known := numbers[name]
	if !known {
		return ""
	}
	text, _ := number.MarshalJSON() // every Number has a form
	return strings.Trim(string(text), `"`)
}

type taskJSON struct {
	Index   int                   `json:"index"`
	State   api.State             `json:"state"`
	Values  map[string]string     `json:"values"`
	Metrics map[string]api.Number `json:"metrics"`
}

type meanJSON struct {
	Values  map[string]string     `json:"values"`
	N       int                   `json:"n"`
	Metrics map[string]api.Number `json:"metrics"`
	SD      map[string]api.Number `json:"sd"`
	Fewer   map[string]int        `json:"n_of,omitempty"`
	States  map[api.State]int     `json:"states"`
	Partial bool                  `json:"partial"`
}

// WriteJSON writes the table as an array, with a row on each line.
func (t Table) WriteJSON(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_, _ = out.WriteString("[\n") // Flush reports a failure
	separator := " "
	for _, r := range t.Rows {
		_, _ = out.WriteString(separator)
		separator = ","
		var err error
		if m := r.Mean; m != nil {
			err = encoder.Encode(meanJSON{nonNil(r.Values), m.N, r.Metrics, m.SD, m.Fewer, m.States, m.Partial})
		} else {
			err = encoder.Encode(taskJSON{r.Index, r.State, nonNil(r.Values), nonNil(r.Metrics)})
		}
		if err != nil {
			return err
		}
	}
	_, _ = out.WriteString("]\n")
	return out.Flush()
}

// nonNil keeps an empty map from being written as null.
func nonNil[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}
