package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// A step mostly changes little of the screen. In a JPEG, what follows a change
// is the same bits as before, only moved by a few. So a picture is compressed with
// an earlier one, at each of the eight shifts, as its dictionary. Nothing is lost.
//
// Its file has pictureMark, the id of that key picture or zeros if it is one
// itself, and a zstd frame.
const (
	pictureMark = "belay-picture/1\n"
	maxKeys     = 4 // runs and pages take turns
	maxPicture  = 1 << 20
)

// keyPicture is one that others may refer to.
type keyPicture struct {
	id   string
	bits []byte
}

// A JPEG has a zero after each 0xFF in its scan, which would not survive a shift.
const startOfScan, stuffed, endOfImage = "\xff\xda", "\xff\x00", "\xff\xd9"

func unstuff(jpeg []byte) []byte {
	head, scan, _ := bytes.Cut(bytes.TrimSuffix(jpeg, []byte(endOfImage)), []byte(startOfScan))
	return slices.Concat(head, []byte(startOfScan), bytes.ReplaceAll(scan, []byte(stuffed), []byte(stuffed[:1])))
}

func stuff(bits []byte) []byte {
	head, scan, _ := bytes.Cut(bits, []byte(startOfScan))
	return slices.Concat(head, []byte(startOfScan), bytes.ReplaceAll(scan, []byte(stuffed[:1]), []byte(stuffed)), []byte(endOfImage))
}

func (k keyPicture) dictionary() []byte {
	all := make([]byte, 0, 8*len(k.bits))
	for shift := 7; shift >= 0; shift-- {
		for i := 1; i < len(k.bits); i++ {
			all = append(all, k.bits[i-1]<<shift|k.bits[i]>>(8-shift))
		}
	}
	return all
}

func (k keyPicture) compress(bits []byte) ([]byte, error) {
	options := []zstd.EOption{zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2 << 20), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false)}
	id := make([]byte, sha256.Size)
	if k.id != "" {
		id, _ = hex.DecodeString(k.id)
		options = append(options, zstd.WithEncoderDictRaw(1, k.dictionary()))
	}
	encoder, err := zstd.NewWriter(nil, options...)
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(bits, append([]byte(pictureMark), id...)), nil
}

// shrink returns what to store for a JPEG, and the key picture that it needs, if
// any. The caller holds storing.
func (l *Ledger) shrink(id string, jpeg []byte) (file []byte, key string) {
	bits := unstuff(jpeg)
	alone, err := keyPicture{}.compress(bits)
	if err != nil || len(jpeg) > maxPicture || !bytes.Equal(stuff(bits), jpeg) {
		return jpeg, ""
	}
	l.keyPictures = slices.DeleteFunc(l.keyPictures, func(k keyPicture) bool {
		_, err := os.Stat(l.artifactPath(k.id))
		return err != nil || k.id == id
	})
	file, best := alone, keyPicture{id, bits}
	for _, k := range l.keyPictures {
		if shorter, err := k.compress(bits); err == nil && len(shorter) < min(len(file), len(alone)/2) {
			file, best, key = shorter, k, k.id
		}
		if len(file) < len(alone)/8 {
			break
		}
	}
	others := slices.DeleteFunc(l.keyPictures, func(k keyPicture) bool { return k.id == best.id })
	l.keyPictures = append([]keyPicture{best}, others[:min(len(others), maxKeys-1)]...)
	return file, key
}

// expand returns the JPEG that a file stands for, and its key picture's id.
func (l *Ledger) expand(file []byte, mayRefer bool) (jpeg []byte, key string, err error) {
	rest, ok := bytes.CutPrefix(file, []byte(pictureMark))
	if !ok || len(rest) < sha256.Size {
		return nil, "", errors.New("it is no picture")
	}
	options := []zstd.DOption{zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(16 * maxPicture)}
	if id := rest[:sha256.Size]; mayRefer && !bytes.Equal(id, make([]byte, sha256.Size)) {
		key = hex.EncodeToString(id)
		var whole []byte
		if whole, err = os.ReadFile(l.artifactPath(key)); err == nil {
			whole, _, err = l.expand(whole, false)
		}
		if err != nil {
			return nil, "", err
		}
		options = append(options, zstd.WithDecoderDictRaw(1, keyPicture{bits: unstuff(whole)}.dictionary()))
	}
	decoder, err := zstd.NewReader(nil, options...)
	if err != nil {
		return nil, "", err
	}
	defer decoder.Close()
	bits, err := decoder.DecodeAll(rest[sha256.Size:], nil)
	return stuff(bits), key, err
}
