package ledger_test

import (
	"bytes"
	"errors"
	"image"
	"image/draw"
	"image/jpeg"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/belay-host/belay/ledger"
)

func TestPicturesThatDifferLittleTakeLittleRoom(t *testing.T) {
	dir, r := t.TempDir(), rand.New(rand.NewPCG(5, 6))
	l, screen := open(t, dir, nil), image.NewRGBA(image.Rect(0, 0, 640, 400))
	draw.Draw(screen, screen.Rect, image.White, image.Point{}, draw.Src)
	scribble := func(strokes int) []byte {
		for range strokes {
			at := image.Pt(r.IntN(640), r.IntN(400))
			draw.Draw(screen, image.Rectangle{at, at.Add(image.Pt(2, 7))}, image.Black, image.Point{}, draw.Src)
		}
		var file bytes.Buffer
		must(t, jpeg.Encode(&file, screen, &jpeg.Options{Quality: 35}))
		return file.Bytes()
	}
	given, whole := map[string][]byte{}, 0
	put := func(content []byte) string {
		id, err := l.Put(t.Context(), "image/jpeg", content)
		must(t, err)
		given[id], whole = content, whole+len(content)
		return id
	}
	odd := put([]byte("belay-picture/1\n" + "no JPEG at all, \xff\xda\xff\x01 but it is kept as it came"))
	put(scribble(1500))
	for range 10 {
		put(scribble(2))
	}
	if _, stored := l.Room(); stored > int64(whole/4) {
		t.Errorf("%d bytes of pictures take %d", whole, stored)
	}
	between := time.Now()
	last := put(scribble(2))
	must(t, l.Close())
	l = open(t, dir, nil)
	same := func(id string) bool {
		_, content, err := l.Artifact(t.Context(), id)
		return err == nil && bytes.Equal(content, given[id])
	}
	for id := range given {
		if !same(id) {
			t.Fatalf("%s did not come back", id)
		}
	}
	// A picture keeps the one that it refers to from expiring.
	must(t, l.Retain(t.Context(), ledger.Retention{Age: time.Hour, Bytes: ledger.DefaultBytes}, between.Add(time.Hour)))
	if _, _, err := l.Artifact(t.Context(), odd); !same(last) || !errors.Is(err, ledger.ErrNoArtifact) {
		t.Errorf("only the last picture should be left: %v", err)
	}
}
