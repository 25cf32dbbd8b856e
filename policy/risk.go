package policy

import (
	"github.com/belay-host/belay/policy/internal/words"
	"github.com/belay-host/belay/tool"
)

// RiskOfWords returns R5 or R4 if any of the labels, field names or paths
// speaks of destruction, or of money or security. Otherwise it returns no class.
func RiskOfWords(texts ...string) tool.Risk {
	var risk tool.Risk
	for _, text := range texts {
		if words.Destructive.In(text) {
			return tool.R5
		}
		if words.Sensitive.In(text) {
			risk = tool.R4
		}
	}
	return risk
}

// RiskOfControl returns the class of pressing a desktop app's control, where
// no request can be held and shown. A control that only backs out is R1, and
// one that only agrees ("OK") takes the class of its dialog.
func RiskOfControl(label, dialogTitle string) tool.Risk {
	const agrees words.List = "ok|yes|continue|confirm|proceed|accept|apply"
	texts := []string{label}
	if agrees.In(label) {
		texts = append(texts, dialogTitle)
	}
	risk := max(tool.R1, RiskOfWords(texts...))
	for _, text := range texts {
		if words.Outward.In(text) {
			risk = max(risk, tool.R3)
		}
	}
	return risk
}
