package transport

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// Messages are CBOR rather than JSON because file names need not be UTF-8.
var (
	encoding = sync.OnceValue(func() cbor.EncMode {
		mode, _ := cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode() // the options are valid
		return mode
	})
	decoding = sync.OnceValue(func() cbor.DecMode {
		mode, _ := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: 1 << 24}.DecMode()
		return mode
	})
)

// Marshal encodes a message.
func Marshal[T any](message *T) ([]byte, error) { return encoding().Marshal(message) }

// Unmarshal decodes a message. Fields that it does not know are passed over,
// so that either side can gain new ones.
func Unmarshal[T any](data []byte, message *T) error { return decoding().Unmarshal(data, message) }

// MaxFrame is the longest message that [Read] accepts, in bytes.
const MaxFrame = 64 << 20

// Write sends one message behind its length, in a single write.
func Write[T any](w io.Writer, message T) error {
	body, err := Marshal(&message)
	if err != nil {
		return err
	}
	if len(body) > MaxFrame {
		return tooLong(len(body), MaxFrame)
	}
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(body)), uint32(len(body)))
	_, err = w.Write(append(frame, body...))
	return err
}

// Read receives one message, and no byte beyond it.
func Read[T any](r io.Reader) (T, error) { return readAtMost[T](r, MaxFrame) }

func readAtMost[T any](r io.Reader, limit int) (message T, err error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return message, err
	}
	size := int(binary.BigEndian.Uint32(head[:]))
	if size > limit {
		return message, tooLong(size, limit)
	}
	// Memory is spent as bytes arrive, not on the sender's word.
	var body []byte
	for len(body) < size {
		have, more := len(body), min(size-len(body), max(len(body), 64<<10))
		body = slices.Grow(body, more)[:have+more]
		if _, err := io.ReadFull(r, body[have:]); errors.Is(err, io.EOF) {
			return message, io.ErrUnexpectedEOF
		} else if err != nil {
			return message, err
		}
	}
	if err := Unmarshal(body, &message); err != nil {
		return message, fmt.Errorf("a message is malformed: %v", err) //nolint:errorlint // an EOF inside it is not the stream's
	}
	return message, nil
}

// ErrTooLong is returned for a message beyond the limit.
var ErrTooLong = errors.New("a message is too long")

func tooLong(size, limit int) error {
	return fmt.Errorf("%w: %d bytes, where the limit is %d", ErrTooLong, size, limit)
}
