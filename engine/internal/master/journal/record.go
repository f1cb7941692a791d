// Package journal keeps records in a file that survives a crash at any byte.
// A record is in the file, whole, once Append has returned. A file that was cut
// or damaged opens up to its last good record, and the original is kept.
package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"

	"drover/engine/internal/files/atomicfile"
)

// Version is the format of the file and of the records that drover puts in it.
// Records of earlier versions open as they are. Version 2 added packed tables and gangs of a given size, and version 3
// revised jobs, steps, and stopped and rejected tasks, which an earlier release would misread.
const Version = 3

// MaxRecord is the longest record, in bytes.
const MaxRecord = 1 << 30

// A record is its length, a checksum over length and body, and the body. The
// first one holds the version, so that damage cannot pass for a newer format.
const (
	headSize = 8
	banner   = "drover journal %d\n"
)

func checksum(length, body []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(length, table), table, body)
}

func writeRecord(w io.Writer, body []byte) error {
	if len(body) > MaxRecord {
		return fmt.Errorf("a record of %d bytes is over the journal's limit of %d", len(body), MaxRecord)
	}
	head := binary.BigEndian.AppendUint32(make([]byte, 0, headSize), uint32(len(body)))
	if _, err := w.Write(binary.BigEndian.AppendUint32(head, checksum(head, body))); err != nil {
		return err
	}
	_, err := w.Write(body)
	return err
}

// A Source yields the records of a new file.
type Source func(emit func(record []byte) error) error

func writeAll(w io.Writer, records Source) error {
	if err := writeRecord(w, fmt.Appendf(nil, banner, Version)); err != nil {
		return err
	}
	return records(func(record []byte) error { return writeRecord(w, record) })
}

// ErrNewer is returned for a file that a later release wrote.
var ErrNewer = errors.New("it was written by a newer drover; use that one, or set DROVER_HOME to another folder")

var (
	errTorn    = errors.New("it ends in the middle of a record")
	errDamaged = errors.New("a record is damaged")
)

// readAll passes on each record, and returns how many bytes were good.
func readAll(r io.Reader, each func(record []byte) error) (good int64, err error) {
	var body bytes.Buffer
	for {
		if err := readRecord(r, &body); errors.Is(err, io.EOF) {
			return good, nil
		} else if err != nil {
			return good, err
		}
		if good == 0 {
			var version int
			if _, err := fmt.Sscanf(body.String(), banner, &version); err != nil {
				return 0, errDamaged
			} else if version > Version {
				return 0, ErrNewer
			}
		} else if err := each(body.Bytes()); err != nil {
			return good, fmt.Errorf("%w: %w", errDamaged, err)
		}
		good += int64(headSize + body.Len())
	}
}

func readRecord(r io.Reader, body *bytes.Buffer) error {
	var head [headSize]byte
	if _, err := io.ReadFull(r, head[:]); errors.Is(err, io.ErrUnexpectedEOF) {
		return errTorn
	} else if err != nil {
		return err
	}
	size := int64(binary.BigEndian.Uint32(head[:]))
	if size > MaxRecord {
		return errDamaged
	}
	body.Reset()
	if _, err := io.CopyN(body, r, size); errors.Is(err, io.EOF) {
		return errTorn
	} else if err != nil {
		return err
	}
	if checksum(head[:4], body.Bytes()) != binary.BigEndian.Uint32(head[4:]) {
		return errDamaged
	}
	return nil
}

// WriteArchive stores records that will not be added to, compressed.
func WriteArchive(path string, records Source) error {
	return atomicfile.Write(path, 0o600, func(w io.Writer) error {
		z, _ := gzip.NewWriterLevel(w, 3) // the level is valid
		return errors.Join(writeAll(z, records), z.Close())
	})
}

// ReadArchive passes on the records that [WriteArchive] stored.
func ReadArchive(path string, each func(record []byte) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	z, err := gzip.NewReader(f)
	if err == nil {
		_, err = readAll(z, each)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
