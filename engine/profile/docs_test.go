package profile

import (
	"os"
	"regexp"
	"testing"
)

func TestTheManualsProfiles(t *testing.T) {
	page, err := os.ReadFile("../../docs/clusters.md")
	blocks := regexp.MustCompile("(?s)```toml\n(launcher.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) == 0 {
		t.Fatal("the manual shows no profile", err)
	}
	for _, block := range blocks {
		if _, err := Parse("example", block[1]); err != nil {
			t.Errorf("%v in\n%s", err, block[1])
		}
	}
}
