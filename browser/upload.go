package browser

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// upload gives files to a file input, to the chooser that a click opens, or
// else drops them on the element.
func (h *hands) upload(ctx context.Context, a screen.Action, it item) (screen.Delivery, error) {
	to, err := h.chooserOf(ctx, a, it)
	if err == nil && to != nil {
		var field dom.DescribeNodeResult
		field, err = reply(ctx, it.doc, devtools.Start(to.session, dom.DescribeNode, dom.DescribeNodeParams{BackendNodeID: to.input}))
		to.folder = field.Node != nil && slices.Contains(field.Node.Attributes, "webkitdirectory")
	}
	if err != nil {
		return screen.Delivery{}, err
	}
	folder := to != nil && to.folder
	h.uploads++
	var paths []string
	for i, file := range a.Files {
		// A file of a folder has the folder's name in its own. Others may share a name, so each has a place of its own.
		top, _, inFolder := strings.Cut(strings.TrimPrefix(path.Clean("/"+file.Name), "/"), "/")
		place := path.Join(uploadDir, strconv.Itoa(h.uploads))
		if !inFolder {
			place += "-" + strconv.Itoa(i)
		}
		name := path.Join(place, path.Clean("/"+file.Name))
		if folder && !inFolder {
			return screen.Delivery{}, tool.Fail("folder_only", "this field takes a folder. Give the path of one.")
		}
		if err := h.box.WriteFile(ctx, name, bytes.NewReader(file.Data)); err != nil {
			return screen.Delivery{}, fmt.Errorf("copy %s into the sandbox: %w", file.Name, err)
		}
		if folder || to == nil {
			name = path.Join(place, top)
		}
		paths = append(paths, name)
	}
	if paths = slices.Compact(paths); to != nil && (!to.many || folder) && len(paths) > 1 {
		return screen.Delivery{}, tool.Fail("one_file_only", "this field takes one file or folder. Upload them one at a time.")
	}
	if to == nil {
		at, err := h.target(ctx, a, it, forPoint)
		if err != nil {
			return screen.Delivery{}, err
		}
		files := &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1}
		return screen.Delivery{Box: at.rectangle()}, dragOver(ctx, it.doc, files, at.X, at.Y, "dragEnter", "dragOver", "drop")
	}
	_, err = reply(ctx, it.doc, devtools.Start(to.session, dom.SetFileInputFiles, dom.SetFileInputFilesParams{Files: paths, BackendNodeID: to.input}))
	if errors.Is(err, errInterrupted) && locked(h.tabs, it.doc.blocked) {
		err = nil // its change handler has sent the form, or asked a question
	}
	return screen.Delivery{Effect: "the page has the file."}, err
}

// chooserOf returns the file input behind an element, or nil if the element is one to drop files on.
func (h *hands) chooserOf(ctx context.Context, a screen.Action, it item) (*chooser, error) {
	kind, err := ask[string](ctx, it.doc, "takesFiles", it.id)
	if err != nil {
		return nil, err
	}
	if kind == "one" || kind == "many" {
		id, err := it.backendNode(ctx, "fileInput")
		return &chooser{session: it.doc.session, input: id, many: kind == "many"}, err
	}
	t := it.doc.frame.tab
	h.tabs.update(func() { t.chooser = nil })
	if _, err := h.click(ctx, a, it); err != nil {
		return nil, err
	}
	patience := extraPatience
	if kind == "drop" {
		patience = lingerIdle
	}
	opened, err := h.tabs.until(ctx, patience, func() bool { return t.chooser != nil })
	if !opened && err == nil && kind != "drop" {
		err = tool.Fail("no_file_chooser", "it was clicked, and asked for no file. Take a snapshot, and give the control that does.")
	}
	return locked(h.tabs, func() *chooser { return t.chooser }), err
}

// backendNode returns the browser's id of the element that a method of the script returns for an item.
func (it item) backendNode(ctx context.Context, method string) (cdp.BackendNodeID, error) {
	s := it.doc.session
	element, err := command(ctx, it.doc, runtime.Evaluate, runtime.EvaluateParams{
		Expression: fmt.Sprintf("belay.page.%s(%d)", method, it.id), UniqueContextID: it.doc.world.UniqueID, Silent: new(true),
	})
	if err != nil || element.Result == nil || element.ExceptionDetails != nil {
		return 0, cmp.Or(err, error(&objection{"stale_ref", "is no longer on the page. Take a snapshot."}))
	}
	defer devtools.Start(s, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: element.Result.ObjectID})
	described, err := command(ctx, it.doc, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: element.Result.ObjectID, Depth: new(int64(0))})
	if err != nil || described.Node == nil {
		return 0, cmp.Or(err, errInterrupted)
	}
	return described.Node.BackendNodeID, nil
}
