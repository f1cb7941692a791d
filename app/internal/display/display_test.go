package display

import (
	"errors"
	"strings"
	"testing"
)

func TestNoDisplayIsExplained(t *testing.T) {
	// A display with no number is refused before any connection is tried.
	for name, cause := range map[string]string{"": "DISPLAY is not set", ":none": ":none"} {
		t.Setenv("DISPLAY", name)
		_, err := Check()
		e, ok := errors.AsType[*Error](err)
		if !ok || !strings.Contains(e.Cause, cause) && !strings.Contains(e.Cause, "not installed") || !strings.Contains(e.Error(), "drover run") {
			t.Errorf("DISPLAY=%q: %v", name, err)
		}
	}
}
