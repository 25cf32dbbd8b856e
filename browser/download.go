package browser

import (
	"context"
	"fmt"
	"io"
	"path"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/screen"
)

const (
	maxDownload  = 200 << 20 // bytes
	maxDownloads = 8         // at once
)

type download struct {
	name     string
	act      *action // the one that waits for it, if any
	fetching bool    // it is complete, and on its way out of the sandbox
}

func (b *Browser) onDownload(method string, params jsonv2.Value) {
	cancel := func(guid string) {
		devtools.Start(b.root(), cdpbrowser.CancelDownload, cdpbrowser.CancelDownloadParams{GUID: guid})
	}
	switch method {
	case "Browser.downloadWillBegin":
		on(params, func(e *cdpbrowser.EventDownloadWillBegin) {
			b.downloadBegan(e.FrameID)
			if len(b.downloads)+len(b.notices) >= maxDownloads+maxNotices/2 || len(b.downloads) >= maxDownloads {
				cancel(e.GUID)
				b.downloadFailed(e.SuggestedFilename, "too many came at once")
				return
			}
			b.downloads[e.GUID] = &download{name: e.SuggestedFilename, act: b.act}
		})
	case "Browser.downloadProgress":
		on(params, func(e *cdpbrowser.EventDownloadProgress) {
			switch d := b.downloads[e.GUID]; {
			case d == nil || d.fetching:
			case max(e.TotalBytes, e.ReceivedBytes) > maxDownload:
				cancel(e.GUID)
				delete(b.downloads, e.GUID)
				b.downloadFailed(d.name, fmt.Sprintf("it is over %d MB", maxDownload>>20))
			case e.State == "canceled":
				delete(b.downloads, e.GUID)
				b.downloadFailed(d.name, "it broke off")
			case e.State == "completed":
				d.fetching = true
				go b.fetch(e.GUID, d.name)
			}
		})
	}
}

// downloadBegan ends the navigation that has turned out to be a download.
func (b *Browser) downloadBegan(id cdp.FrameID) {
	if b.act != nil {
		b.act.expected, b.act.downloaded = time.Time{}, true
	}
	for _, t := range b.tabs {
		if f := t.frames[id]; f != nil {
			f.requested, f.navigating, t.unannounced = time.Time{}, "", false
		}
	}
}

func (b *Browser) downloadFailed(name, why string) {
	b.notify(screen.Notice{Kind: "download_failed", Failure: true, Text: fmt.Sprintf("the download of %s failed: %s.", b.quoted(name), why)})
}

// fetch brings a download out of the sandbox.
func (b *Browser) fetch(guid, name string) {
	var data []byte
	file, err := b.box.OpenFile(context.Background(), path.Join(downloadDir, path.Base(guid)))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(file, maxDownload))
		_ = file.Close() // it was only read
	}
	b.update(func() {
		delete(b.downloads, guid)
		if err != nil {
			b.downloadFailed(name, "it could not be read")
			return
		}
		b.notify(screen.Notice{Kind: "download", Effect: true, Text: "downloaded " + b.quoted(name), File: &screen.File{Name: name, Data: data}})
	})
}
