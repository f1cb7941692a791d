package prefs

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestWhatIsSavedComesBack(t *testing.T) {
	path := Path(filepath.Join(t.TempDir(), "new"))
	p, err := Load(path)
	if err != nil || p.Width != 1280 {
		t.Fatalf("with no file: %+v, %v", p, err)
	}
	p.Width, p.Theme, p.Forms["a"] = 1000, "dark", Form{Values: map[string]string{"x": "a \"b\"\n"}, Dir: "/d"}
	if err := p.Save(path); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(path); err != nil || !reflect.DeepEqual(got, p) {
		t.Errorf("got %+v, %v", got, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read what was typed: %v, %v", info, err)
	}
}

func TestStoredFiles(t *testing.T) {
	for text, problem := range map[string]string{
		"\ufeff{\"version\": 1,\r\n\"width\": 1e30, \"forms\": null}": "",
		`{"version": 2, "width": "wide"}`:                             "newer drover",
		`{"version": 1, "wid`:                                         "cannot be read",
	} {
		path := Path(t.TempDir())
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := Load(path)
		if (err == nil) != (problem == "") || err != nil && !strings.Contains(err.Error(), problem) {
			t.Errorf("%q: %v", text, err)
		}
		if p.Forms == nil || p.Width > 8192 {
			t.Errorf("%q gives values that cannot be used: %+v", text, p)
		}
	}
}
