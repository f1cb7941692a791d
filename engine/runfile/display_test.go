package runfile

import "testing"

func TestACommandIsShownBeforeItsFilesArrive(t *testing.T) {
	dir := t.TempDir()
	text := "command = 'echo {{f}} {{f.stem}} {{n}}'\n[tasks]\nf = { glob = '*.tif', watch = true }\nn = [3, 4]"
	job, err := Load(Source{Text: text, Dir: dir}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := job.Display(0); got != "echo "+dir+"/FILE.tif FILE 3" {
		t.Errorf("got %q", got)
	}
}
