package metrics

import (
	"encoding/binary"
	"hash/crc32"
	"iter"
	"math"
	"math/bits"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields that are read, in TensorBoard's messages Event, Summary, Summary.Value and TensorProto.
const (
	eventTime, eventSummary                                            = 1, 5
	summaryValue                                                       = 1
	valueTag, valueSimple, valueTensor                                 = 1, 2, 8
	tensorType, tensorShape, tensorContent, tensorFloats, tensorDouble = 1, 2, 4, 5, 6
	typeFloat, typeDouble                                              = 1, 2
)

// events reads the scalars in one of TensorBoard's event files.
type events struct {
	// folder is the name of the folder that holds the file.
	folder string
	// trainer is set if the Trainer of transformers has written it.
	trainer bool
}

// parse reads records, each of which is a length, its checksum, an event, and the event's checksum.
func (e *events) parse(data []byte, _ bool) (found []record, used int) {
	const headSize, checksumSize = 12, 4
	for len(data)-used >= headSize {
		head := data[used:]
		length := binary.LittleEndian.Uint64(head)
		if !matchesChecksum(head[:8], head[8:]) || length > math.MaxInt32 {
			// A writer that was killed has left a torn record. A whole one may follow.
			used++
			continue
		}
		size := headSize + int(length) + checksumSize
		switch {
		case size > chunkSize: // an image, or the like
		case size > len(head):
			return found, used
		case matchesChecksum(head[headSize:size-checksumSize], head[size-checksumSize:]):
			found = e.appendEvent(found, head[headSize:size-checksumSize])
		}
		used += size
	}
	return found, used
}

func matchesChecksum(data, checksum []byte) bool {
	const mask = 0xa282ead8
	sum := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return bits.RotateLeft32(sum, -15)+mask == binary.LittleEndian.Uint32(checksum)
}

func (e *events) appendEvent(found []record, event []byte) []record {
	written, _ := float(fieldOf(event, eventTime))
	for value := range fields(fieldOf(event, eventSummary), summaryValue) {
		tag := string(fieldOf(value, valueTag))
		e.trainer = e.trainer || tag == "args/text_summary"
		scalar := fieldOf(value, valueSimple)
		if scalar == nil {
			scalar = scalarOf(fieldOf(value, valueTensor))
		}
		if n, ok := float(scalar); ok {
			const singlePrecision = 0x1p-23
			found = append(found, record{sample: sample{e.name(tag), n, math.Abs(n) * singlePrecision}, time: written})
		}
	}
	return found
}

// scalarOf returns the bytes of a tensor's number, if it has no dimensions and is of a floating type.
func scalarOf(tensor []byte) []byte {
	kind, _ := protowire.ConsumeVarint(fieldOf(tensor, tensorType))
	if kind != typeFloat && kind != typeDouble || len(fieldOf(tensor, tensorShape)) > 0 {
		return nil
	}
	for _, number := range [...]protowire.Number{tensorContent, tensorFloats, tensorDouble} {
		if content := fieldOf(tensor, number); content != nil {
			return content
		}
	}
	return nil
}

// name returns what a tag is called in the program's output and its other files.
func (e *events) name(tag string) string {
	if e.trainer {
		return strings.Replace(strings.TrimPrefix(tag, "train/"), "/", "_", 1)
	}
	// PyTorch's add_scalars and Keras give several curves one tag, and tell them apart by their folders.
	if curve, found := strings.CutPrefix(e.folder, strings.ReplaceAll(tag, "/", "_")+"_"); found {
		return tag + "/" + curve
	}
	switch e.folder {
	case "val", "valid", "validation", "eval", "test":
		if !strings.HasPrefix(tag, e.folder) {
			return e.folder + "/" + tag
		}
	}
	return tag
}

func float(data []byte) (float64, bool) {
	switch len(data) {
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data))), true
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(data)), true
	}
	return 0, false
}

// fields yields the contents of a message's fields with one number.
func fields(message []byte, wanted protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			_, _, tagSize := protowire.ConsumeTag(rest)
			content := rest[tagSize:size]
			if kind == protowire.BytesType {
				content, _ = protowire.ConsumeBytes(content)
			}
			if number == wanted && !yield(content) {
				return
			}
			rest = rest[size:]
		}
	}
}

func fieldOf(message []byte, wanted protowire.Number) []byte {
	for content := range fields(message, wanted) {
		return content
	}
	return nil
}
