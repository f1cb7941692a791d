package runfile

import "drover/engine/internal/config/suggest"

// Hint ends an error about an unknown name as a run file's errors do: with the nearest known name, or else all of them.
func Hint(name string, known []string) string { return suggest.Hint(name, known) }
