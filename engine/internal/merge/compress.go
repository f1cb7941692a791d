package merge

import (
	"encoding/binary"
	"math"

	"github.com/klauspost/compress/zstd"
)

// A compressor splits elements into lanes, one for each of their bytes, since
// the signs and exponents of measured data repeat while the low bytes are
// noise. Each lane is stored as its length and its bytes, which are
// compressed if there are fewer of them than elements.
type compressor struct {
	zstd      *zstd.Encoder
	lane, out []byte
}

func newCompressor() (*compressor, error) {
	z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false), zstd.WithWindowSize(chunk))
	return &compressor{zstd: z, lane: make([]byte, chunk)}, err
}

// compress returns memory that its next call reuses.
func (c *compressor) compress(raw []byte, size int) []byte {
	lane, out := c.lane[:len(raw)/size], c.out[:0]
	for b := range size {
		for i := range lane {
			lane[i] = raw[i*size+b]
		}
		out = append(out, 0, 0, 0, 0)
		start := len(out)
		if !noisy(lane) {
			out = c.zstd.EncodeAll(lane, out)
		}
		if n := len(out) - start; n == 0 || n >= len(lane) {
			out = append(out[:start], lane...)
		}
		binary.LittleEndian.PutUint32(out[start-4:], uint32(len(out)-start))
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

type decompressor struct {
	zstd *zstd.Decoder
	lane []byte
}

func (d *decompressor) decompress(dst, lanes []byte, size int) (err error) {
	if d.zstd == nil {
		// With a concurrency of one, it has no goroutine to stop.
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(4*chunk))
		if err != nil {
			return err
		}
		d.lane = make([]byte, chunk+64)
	}
	n := len(dst) / size
	for b := range size {
		if len(lanes) < 4 || int(binary.LittleEndian.Uint32(lanes)) > len(lanes)-4 {
			return errDamaged
		}
		end := 4 + binary.LittleEndian.Uint32(lanes)
		lane := lanes[4:end]
		lanes = lanes[end:]
		if len(lane) != n {
			if lane, err = d.zstd.DecodeAll(lane, d.lane[:0]); err != nil || len(lane) != n {
				return errDamaged
			}
		}
		for i, v := range lane {
			dst[i*size+b] = v
		}
	}
	return nil
}
