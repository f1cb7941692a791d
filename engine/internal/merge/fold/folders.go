package fold

import (
	"context"
	"errors"
	"os"

	"drover/engine/runfile"
)

// atOnce is how many folders are folded in one pass, which has a file of each open.
const atOnce = 64

// Folders merges tasks' folders on this host, and writes the merged files into dir. An [*InputError] names the
// position of a folder.
func Folders(ctx context.Context, dir string, merges []runfile.Merge, folders []string) error {
	var sofar []Input
	for first := 0; first < len(folders); first += atOnce {
		var inputs []Input
		for task := first; task < min(first+atOnce, len(folders)); task++ {
			inputs = append(inputs, Input{Path: folders[task], Task: task})
		}
		piece, err := os.CreateTemp(dir, ".piece")
		if err != nil {
			return err
		}
		// The piece goes first, so that a folder of another shape gets the blame.
		err = errors.Join(Fold(ctx, piece, merges, append(sofar, inputs...)), piece.Close())
		if bad, is := errors.AsType[*InputError](err); is {
			return &InputError{max(first+bad.Input-len(sofar), 0), bad.Err}
		} else if err != nil {
			return err
		}
		if sofar != nil {
			_ = os.Remove(sofar[0].Path)
		}
		sofar = []Input{{Path: piece.Name(), Task: NoTask}}
	}
	defer os.Remove(sofar[0].Path)
	_, err := Finish(ctx, dir, merges, sofar[0].Path, len(folders))
	return err
}
