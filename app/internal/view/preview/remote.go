package preview

import (
	"context"
	"io"

	"drover/engine/api"
)

// readAhead is the least that is asked for at once, since each request is a round trip to the master.
const readAhead = 256 << 10

// A remote reads a file through the master.
type remote struct {
	read func(offset int64, limit int) (api.Chunk, error)
	// last is the latest answer.
	last api.Chunk
}

func openRemote(ctx context.Context, files api.Files, p api.RunPath) (r *remote, err error) {
	r = &remote{read: func(offset int64, limit int) (api.Chunk, error) {
		return files.ReadFile(ctx, api.ReadQuery{RunPath: p, Offset: offset, Limit: limit})
	}}
	r.last, err = r.read(0, 4<<10)
	return r, err
}

func (r *remote) ReadAt(dst []byte, offset int64) (n int, err error) {
	for n < len(dst) {
		at := offset + int64(n)
		if at < r.last.Offset || at >= r.last.Offset+int64(len(r.last.Data)) {
			r.last, err = r.read(at, min(max(len(dst)-n, readAhead), api.MaxRead))
			r.last.Offset = at
		}
		if err != nil {
			return n, err
		}
		if len(r.last.Data) == 0 {
			return n, io.EOF
		}
		n += copy(dst[n:], r.last.Data[at-r.last.Offset:])
	}
	return n, nil
}
