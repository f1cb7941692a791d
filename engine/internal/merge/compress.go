package merge

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
)

// A compressor splits elements into lanes, one for each of their bytes, since
// the signs and exponents of measured data repeat while the low bytes are
// noise. Each lane is stored as its length and its bytes, which are
// compressed if there are fewer of them than elements: by zstd, or by a Huffman
// code alone if the length has the bit [huffman].
type compressor struct {
	zstd       *zstd.Encoder
	codes      huff0.Scratch
	lanes, out []byte
}

const huffman = 1 << 31

func newCompressor() (*compressor, error) {
	z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false), zstd.WithWindowSize(chunk))
	return &compressor{zstd: z, codes: huff0.Scratch{Reuse: huff0.ReusePolicyNone}, lanes: make([]byte, 8*chunk)}, err
}

// compress returns memory that its next call reuses.
func (c *compressor) compress(raw []byte, size int) []byte {
	lanes, out := c.lanes[:len(raw)], c.out[:0]
	split(lanes, raw, size)
	for lane := range slices.Chunk(lanes, len(raw)/size) {
		out = append(out, 0, 0, 0, 0)
		start, mark := len(out), uint32(0)
		switch {
		case noisy(lane):
		case repetitive(lane):
			out = c.zstd.EncodeAll(lane, out)
		default:
			if coded, _, err := huff0.Compress4X(lane, &c.codes); err == nil { // else it does not pay
				out, mark = append(out, coded...), huffman
			}
		}
		if n := len(out) - start; n == 0 || n >= len(lane) {
			out, mark = append(out[:start], lane...), 0
		}
		binary.LittleEndian.PutUint32(out[start-4:], uint32(len(out)-start)|mark)
	}
	c.out = out
	return out
}

// noisy judges from a sample that compressing lane would not repay its time.
func noisy(lane []byte) bool {
	var counts [256]int
	samples := 0
	for i := 0; i < len(lane); i += 17 {
		counts[lane[i]]++
		samples++
	}
	pairs := 0
	for _, n := range counts {
		pairs += n * n
	}
	// The collision entropy, in bits for each byte.
	return math.Log2(float64(samples*samples)/float64(pairs)) > 7
}

// repetitive judges that zstd's search for repeats would repay its time, which
// is several times that of the Huffman code.
func repetitive(lane []byte) bool {
	var seen [1 << 10]uint64
	words, again := len(lane)/8, 0
	for i := range words {
		word := binary.LittleEndian.Uint64(lane[8*i:])
		slot := &seen[word*0x9e3779b97f4a7c15>>54]
		if *slot == word {
			again++
		}
		*slot = word
	}
	return again > words/8
}

type decompressor struct {
	zstd  *zstd.Decoder
	codes *huff0.Scratch
	lanes [8][]byte
}

func (d *decompressor) decompress(dst, lanes []byte, size int) (err error) {
	if d.zstd == nil {
		// With a concurrency of one, it has no goroutine to stop.
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(4*chunk))
		if err != nil {
			return err
		}
		for b := range d.lanes {
			d.lanes[b] = make([]byte, chunk+64)
		}
	}
	n := len(dst) / size
	var plain [8][]byte
	for b := range size {
		if len(lanes) < 4 || int(binary.LittleEndian.Uint32(lanes)&^huffman) > len(lanes)-4 {
			return errDamaged
		}
		head := binary.LittleEndian.Uint32(lanes)
		end := 4 + head&^huffman
		lane := lanes[4:end]
		lanes = lanes[end:]
		if head&huffman != 0 {
			if d.codes, lane, err = huff0.ReadTable(lane, d.codes); err == nil {
				lane, err = d.codes.Decoder().Decompress4X(d.lanes[b][:0:n], lane)
			}
		} else if len(lane) != n {
			lane, err = d.zstd.DecodeAll(lane, d.lanes[b][:0])
		}
		if err != nil || len(lane) != n {
			return errDamaged
		}
		plain[b] = lane
	}
	weave(dst, plain[:size])
	return nil
}

// split puts the first bytes of all elements first, then the second, and so on.
func split(lanes, raw []byte, size int) {
	n, b := len(raw)/size, 0
	for ; b+4 <= size; b += 4 {
		l0, l1, l2, l3 := lanes[b*n:][:n], lanes[(b+1)*n:][:n], lanes[(b+2)*n:][:n], lanes[(b+3)*n:][:n]
		for i := range l0 {
			v := binary.LittleEndian.Uint32(raw[i*size+b : i*size+b+4])
			l0[i], l1[i], l2[i], l3[i] = byte(v), byte(v>>8), byte(v>>16), byte(v>>24)
		}
	}
	for ; b < size; b++ {
		for i := range n {
			lanes[b*n+i] = raw[i*size+b]
		}
	}
}

// weave is the reverse of split.
func weave(raw []byte, lanes [][]byte) {
	size, n, b := len(lanes), len(lanes[0]), 0
	for ; b+4 <= size; b += 4 {
		l0, l1, l2, l3 := lanes[b][:n], lanes[b+1][:n], lanes[b+2][:n], lanes[b+3][:n]
		for i := range l0 {
			binary.LittleEndian.PutUint32(raw[i*size+b:i*size+b+4], uint32(l0[i])|uint32(l1[i])<<8|uint32(l2[i])<<16|uint32(l3[i])<<24)
		}
	}
	for ; b < size; b++ {
		for i, v := range lanes[b] {
			raw[i*size+b] = v
		}
	}
}
