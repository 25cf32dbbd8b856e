package screens

import "context"

// A web page's canvases are read by OCR, which is slow, so only once a step may need their words.

func (a *attempt) expectsWords() bool { return a.expect.Text != "" || a.expect.Gone != "" }

// readCanvases reports whether the next capture may have words that the last did not.
func (a *attempt) readCanvases() bool {
	page, ok := a.pane.Surface.(interface{ ReadCanvases() bool })
	return ok && page.ReadCanvases()
}

// lookCloser captures again with the words on canvases, if they are wanted and missing.
func (a *attempt) lookCloser(ctx context.Context, wanted bool) (err error) {
	if wanted && a.readCanvases() {
		a.before, err = a.pane.Capture(ctx)
	}
	return err
}
