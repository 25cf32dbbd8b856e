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
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const (
	maxDownload  = 200 << 20 // bytes
	maxDownloads = 8         // at once
)

// downloads are those under way. The monitor guards them, since actions wait for them.
type downloads struct {
	tabs   *tabs
	box    *sandbox.Box
	prints int // so far
	byID   map[string]*download
}

type download struct {
	name string
	act  *action // the one that waits for it, if any
}

func (ds *downloads) onEvent(method string, params jsonv2.Value) {
	cancel := func(guid string) {
		devtools.Start(ds.tabs.root, cdpbrowser.CancelDownload, cdpbrowser.CancelDownloadParams{GUID: guid})
	}
	switch method {
	case "Browser.downloadWillBegin":
		on(params, func(e *cdpbrowser.EventDownloadWillBegin) {
			ds.tabs.downloadBegan(e.FrameID)
			if ds.tabs.isPrivate() { // it would be the agent's, and not the person's
				cancel(e.GUID)
				return
			}
			if len(ds.byID)+ds.tabs.waiting() >= maxDownloads+maxNotices/2 || len(ds.byID) >= maxDownloads {
				cancel(e.GUID)
				ds.failed(e.SuggestedFilename, "too many came at once")
				return
			}
			ds.byID[e.GUID] = &download{name: e.SuggestedFilename, act: ds.tabs.act}
		})
	case "Browser.downloadProgress":
		on(params, func(e *cdpbrowser.EventDownloadProgress) {
			switch d := ds.byID[e.GUID]; {
			case d == nil:
			case max(e.TotalBytes, e.ReceivedBytes) > maxDownload:
				cancel(e.GUID)
				delete(ds.byID, e.GUID)
				ds.failed(d.name, fmt.Sprintf("it is over %d MB", maxDownload>>20))
			case e.State == "canceled":
				delete(ds.byID, e.GUID)
				ds.failed(d.name, "it broke off")
			case e.State == "completed":
				ds.offer(e.GUID, d.name)
			}
		})
	}
}

// downloadBegan ends the navigation that has turned out to be a download.
func (ts *tabs) downloadBegan(id cdp.FrameID) {
	if ts.act != nil {
		ts.act.expected, ts.act.downloaded = time.Time{}, true
	}
	for _, t := range ts.all {
		if f := t.frames[id]; f != nil {
			f.requested, f.navigating, t.unannounced = time.Time{}, "", false
		}
	}
}

func (ds *downloads) failed(name, why string) {
	ds.tabs.notify(screen.Notice{Kind: "download_failed", Failure: true, Text: fmt.Sprintf("the download of %s failed: %s.", ds.tabs.quoted(name), why)})
}

// offer gives notice of a download that is complete. The caller holds the monitor.
func (ds *downloads) offer(guid, name string) {
	delete(ds.byID, guid)
	place := path.Join(downloadDir, path.Base(guid))
	open := func(ctx context.Context) (io.ReadCloser, error) {
		file, err := ds.box.OpenFile(ctx, place)
		if err != nil {
			return nil, tool.Fail("download_failed", "the download of %.200q could not be read.", name)
		}
		return leaving{io.LimitReader(file, maxDownload), func() error {
			go ds.box.Exec(context.WithoutCancel(ctx), sandbox.Command{Argv: []string{"rm", "-f", place}}) //nolint:errcheck // or it goes with the sandbox
			return file.Close()
		}}, nil
	}
	ds.tabs.notify(screen.Notice{Kind: "download", Effect: true, Text: "downloaded " + ds.tabs.quoted(name), File: &screen.Download{Name: name, Open: open}})
}

// leaving is a download on its way out of the sandbox, whose memory it takes up.
type leaving struct {
	io.Reader
	close func() error
}

func (l leaving) Close() error { return l.close() }
