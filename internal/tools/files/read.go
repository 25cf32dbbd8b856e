package files

import (
	"bytes"
	"context"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	_ "image/png" // likewise
	"io"
	"net/http"
	"os"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // likewise

	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/text/plaintext"
	"github.com/belay-host/belay/internal/tools/files/internal/text"
	"github.com/belay-host/belay/tool"
)

// Limits on images: what is decoded at all, and what a model is sent as it is.
const (
	maxImageBytes, maxPixels = 50 << 20, 50_000_000
	sentImageBytes, sentSide = 3 << 20, 2000
)

// realFile tells whether the person has changed a file.
type realFile struct{ size, changed int64 }

func realFileAt(path string) realFile {
	info, err := os.Lstat(path)
	if err != nil {
		return realFile{}
	}
	_, changed, _, _ := nolink.Inode(info)
	return realFile{info.Size(), changed}
}

// open resolves, authorizes and opens a file for reading, and marks the run.
func (t *tree) open(ctx context.Context, name string) (f layer.File, path string, size int64, err error) {
	if path, err = t.resolve(name); err != nil {
		return nil, "", 0, err
	}
	if err := t.authorize(ctx, "read", path); err != nil {
		return nil, "", 0, err
	}
	t.noteSeen(path)
	if f, size, err = t.show(path); err != nil {
		return nil, "", 0, explain(path, err)
	}
	if err := t.mark(ctx, path, func(string) bool { return true }); err != nil {
		_ = f.Close()
		return nil, "", 0, err
	}
	return f, path, size, nil
}

func (w *workspace) noteSeen(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[path] = realFileAt(path)
}

func (s *Service) read(ctx context.Context, step *run.Step) (tool.Reply, error) {
	args := struct {
		Path, Encoding string
		Page           int
	}{Page: 1}
	reply := tool.Reply{Outcome: tool.OK, Rung: tool.Code}
	if err := step.Bind(&args); err != nil {
		return reply, err
	}
	t, err := s.tree(ctx, step)
	if err != nil {
		return reply, err
	}
	f, path, size, err := t.open(ctx, args.Path)
	if err != nil {
		return reply, err
	}
	defer f.Close()
	reply.Summary = fmt.Sprintf("%s, %s", inert.Line(path), count(size, "byte"))

	if isDocument(path, f) {
		return t.readDocument(ctx, reply, path, f, size, args.Page)
	}
	if config, format, err := image.DecodeConfig(io.NewSectionReader(f, 0, min(size, maxImageBytes))); err == nil {
		reply.Summary += fmt.Sprintf(", an image of %dx%d", config.Width, config.Height)
		reply.Image, err = picture(f, size, config, format)
		return reply, err
	}
	content, encoding, pages, err := text.Page(f, size, args.Page, args.Encoding)
	switch {
	case tool.Reason(err) == "not_text":
		head, _ := io.ReadAll(io.NewSectionReader(f, 0, 512))
		return reply, tool.Fail("not_text", "%s is neither text, a document nor an image, but %s. Convert it in the shell, or open it in an app.", reply.Summary, http.DetectContentType(head))
	case err != nil:
		return reply, explain(path, err)
	case encoding.Doubtful:
		reply.Summary += ", probably " + encoding.Name + " (if letters look wrong, call again with encoding)"
	case encoding != plaintext.UTF8:
		reply.Summary += ", " + encoding.Name
	}
	if pages > 1 {
		reply.Summary += fmt.Sprintf(", page %d of %d", args.Page, pages)
	}
	reply.Body, reply.Pages = content, pages
	return reply, nil
}

// picture returns an image as it is if a model takes that, and else made smaller.
func picture(f io.ReaderAt, size int64, config image.Config, format string) (*tool.Image, error) {
	if size > maxImageBytes || int64(config.Width)*int64(config.Height) > maxPixels {
		return nil, tool.Fail("too_large", "The image is over %d MB or %d megapixels. Make it smaller in the shell.", maxImageBytes>>20, maxPixels/1_000_000)
	}
	side := max(config.Width, config.Height)
	if size <= sentImageBytes && side <= sentSide {
		data, err := io.ReadAll(io.NewSectionReader(f, 0, size))
		return &tool.Image{MediaType: "image/" + format, Data: data}, err
	}
	whole, _, err := image.Decode(io.NewSectionReader(f, 0, size))
	if err != nil {
		return nil, tool.Fail("bad_image", "The image cannot be decoded: %v.", err)
	}
	fit := func(n int) int { return max(1, n*min(side, sentSide)/side) }
	small := image.NewRGBA(image.Rect(0, 0, fit(config.Width), fit(config.Height)))
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	draw.ApproxBiLinear.Scale(small, small.Rect, whole, whole.Bounds(), draw.Over, nil)
	var out bytes.Buffer
	err = jpeg.Encode(&out, small, &jpeg.Options{Quality: 85})
	return &tool.Image{MediaType: "image/jpeg", Data: out.Bytes()}, err
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
