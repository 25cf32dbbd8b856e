package receipt

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger"
)

// maxPictureBytes keeps a receipt small enough to mail. Later pictures are left out.
const maxPictureBytes = 12 << 20

//go:embed receipt.html
var page string

// Write writes the receipt as HTML, with its pictures from l inside it.
func (r *Receipt) Write(ctx context.Context, w io.Writer, l *ledger.Ledger) error {
	t, err := template.New("").Funcs(template.FuncMap{"text": inert.Text}).Parse(page)
	if err != nil {
		return err
	}
	room, omitted := maxPictureBytes, 0
	for _, s := range r.steps {
		for _, id := range s.artifacts {
			mediaType, content, err := l.Artifact(ctx, id)
			switch {
			case err != nil || len(content) > room:
				omitted++
			case mediaType == "image/jpeg", mediaType == "image/png":
				room -= len(content)
				address := "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(content)
				s.Pictures = append(s.Pictures, template.URL(address)) // two fixed types, and base64
			}
		}
	}
	type titled struct {
		Title string
		*section
	}
	return t.Execute(w, map[string]any{
		"Name": cmp.Or(r.name, r.run), "Run": r.run, "Project": r.project, "Person": r.person, "Status": r.status,
		"Started": r.started, "Ended": r.ended, "Events": r.events, "Key": l.PublicKey(), "Steps": r.steps, "Omitted": omitted, "DryRun": r.dryRun,
		"Sections": []titled{
			{"Sources read", &r.sources}, {"Data sent", &r.sent}, {"Approvals", &r.approvals},
			{"Secrets used", &r.secrets}, {"Files changed", &r.files}, {"Refused", &r.refused},
		},
	})
}
