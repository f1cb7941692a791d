package metrics

import (
	"encoding/csv"
	"slices"
	"strings"
)

// maxDocumentValues is how many numbers of one JSON document are read.
const maxDocumentValues = 500_000

// newCSVParser reads a table with a column for each metric, in which any cell may be empty, or one with a row for
// each value and the columns "name" and "value".
func newCSVParser() parser {
	var header []string
	var step, name, value int
	return lineParser(func(found []record, line string) []record {
		cells := splitCSV(line)
		if header == nil {
			header = splitCSV(strings.TrimPrefix(line, "\uFEFF"))
			step, name, value = column(header, "step"), column(header, "name", "metric", "key"), column(header, "value")
			return found
		} else if len(cells) != len(header) {
			return found
		}
		var r record
		if step >= 0 {
			n, _ := parseNumber(cells[step])
			r.step = n.value + 1 // steps count from zero
		}
		for i, cell := range cells {
			n, ok := parseNumber(cell)
			r.sample = sample{name: header[i], value: n.value}
			if name >= 0 && value >= 0 {
				r.name, ok = cells[name], ok && i == value
			}
			if ok {
				found = append(found, r)
			}
		}
		return found
	})
}

func splitCSV(line string) (cells []string) {
	if strings.Contains(line, `"`) {
		cells, _ = csv.NewReader(strings.NewReader(line)).Read()
	} else {
		cells = strings.Split(line, ",")
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

func column(header []string, names ...string) int {
	return slices.IndexFunc(header, func(name string) bool { return slices.Contains(names, strings.ToLower(name)) })
}

// parseJSON reads one document, or one on each line. A list holds the values of its name in their order.
func parseJSON(data []byte, _ bool) (found []record, used int) {
	text := string(data)
	used = walkLiteral(text, func(field) {})
	walkLiteral(text[:used], func(f field) {
		if len(found) < maxDocumentValues {
			found = append(found, record{sample: sample{name: strings.Join(f.path, "/"), value: f.value}})
		}
	})
	return found, used
}

// parseTrainerState reads the history that the Trainer of transformers keeps.
func parseTrainerState(data []byte, _ bool) (found []record, used int) {
	var objects []int
	var maxSteps float64
	steps := map[int]float64{}
	used = walkLiteral(string(data), func(f field) {
		switch {
		case len(f.path) == 1 && f.path[0] == "max_steps":
			maxSteps = f.value
		case len(f.path) != 2 || f.path[0] != "log_history" || f.inList || len(found) == maxDocumentValues:
		case f.path[1] == "step":
			steps[f.object] = f.value
		default:
			found = append(found, record{sample: sample{name: f.path[1], value: f.value}})
			objects = append(objects, f.object)
		}
	})
	if used == 0 {
		return nil, 0
	}
	for i, object := range objects {
		if step := steps[object]; 0 < step && step <= maxSteps && isFinite(maxSteps) {
			found[i].progress = step / maxSteps
		}
	}
	return found, used
}
