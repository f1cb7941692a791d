package view

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"drover/engine/api"
)

// A Setting is one key of two run files. A value is empty where the file lacks the key.
type Setting struct {
	Key, A, B string
}

// Compare lists the settings of two run files, those that differ first.
func Compare(a, b string) ([]Setting, error) {
	var flat [2]map[string]string
	for i, text := range []string{a, b} {
		var tree map[string]any
		if err := toml.Unmarshal([]byte(text), &tree); err != nil {
			return nil, fmt.Errorf("reading a run's settings: %w", err)
		}
		flat[i] = map[string]string{}
		flatten(flat[i], "", tree)
	}
	keys := maps.Clone(flat[0])
	maps.Copy(keys, flat[1])
	var different, same []Setting
	for _, key := range slices.SortedFunc(maps.Keys(keys), Natural) {
		if s := (Setting{key, flat[0][key], flat[1][key]}); s.A != s.B {
			different = append(different, s)
		} else {
			same = append(same, s)
		}
	}
	return append(different, same...), nil
}

func flatten(into map[string]string, key string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for name, inner := range v {
			flatten(into, strings.TrimPrefix(key+"."+name, "."), inner)
		}
	case []any:
		var items []string
		for i, item := range v {
			if _, table := item.(map[string]any); table {
				flatten(into, fmt.Sprintf("%s[%d]", key, i+1), item)
			} else {
				items = append(items, fmt.Sprint(item))
			}
		}
		if items != nil {
			into[key] = strings.Join(items, ", ")
		}
	default:
		into[key] = fmt.Sprint(v)
	}
}

// CommandLine is what to type to do a run again.
func CommandLine(r api.Run) string { return "drover run " + word(path.Join(r.Output, "run.toml")) }
