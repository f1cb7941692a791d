package kit

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"unicode"

	"golang.org/x/image/font/opentype"

	"drover/app/internal/window/async"
)

// A binary log holds letters of every script, so the search for fonts is bounded.
const maxFonts, maxSearches = 4, 64

// Fallbacks are the system's fonts, taken for scripts that the bundled ones lack.
type fallbacks struct {
	searching bool
	// blocks holds each block of 256 runes that was searched for.
	blocks map[rune]bool
	files  map[string]bool
}

type systemFont struct {
	file string
	font *opentype.Font
}

// findFont asks fontconfig for a font with the rune. With none, it stays a question mark.
func (s *Stage) findFont(r rune) {
	f := &s.fallbacks
	if f.blocks == nil {
		f.blocks, f.files = map[rune]bool{}, map[string]bool{}
	}
	if !unicode.IsLetter(r) || f.searching || f.blocks[r>>8] || len(f.blocks) == maxSearches || len(f.files) == maxFonts {
		return
	}
	f.searching, f.blocks[r>>8] = true, true
	async.Do(s.Loop, func(ctx context.Context) (systemFont, error) { return loadFont(ctx, r) }, func(found systemFont, err error) {
		if f.searching = false; err == nil && !f.files[found.file] {
			f.files[found.file] = true
			s.typ.Add(found.font)
		}
	})
}

func loadFont(ctx context.Context, r rune) (found systemFont, err error) {
	out, err := exec.CommandContext(ctx, "fc-match", "--format", "%{file}", fmt.Sprintf("sans:charset=%x", r)).Output()
	if err != nil {
		return found, err
	}
	found.file = strings.TrimSpace(string(out))
	data, err := os.ReadFile(found.file)
	if err != nil {
		return found, err
	}
	collection, err := opentype.ParseCollection(data)
	if err != nil {
		return found, err
	}
	found.font, err = collection.Font(0)
	return found, err
}
