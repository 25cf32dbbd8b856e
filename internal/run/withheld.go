package run

import (
	"fmt"
	"maps"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/screen"
)

// withheld returns a call's arguments as the ledger keeps them. Whether text or
// keys are a password is known only once their field is found, and the plan
// has them then.
func withheld(name string, args map[string]any) map[string]any {
	kept := map[string]any{}
	maps.Copy(kept, args)
	key, _ := args["key"].(string)
	enters := name == "type" || name == "press" && screen.Spells(key)
	switch {
	case name == "batch":
		delete(kept, "steps")
	case name == "fill":
		delete(kept, "fields")
	case enters:
		delete(kept, "text")
		delete(kept, "key")
	case name == "dialog" && args["text"] != nil:
		kept["text"] = gate.MaskCards(fmt.Sprint(args["text"]))
	}
	if expect, ok := args["expect"].(map[string]any); ok {
		shown := map[string]any{}
		for part, value := range expect {
			if text, _ := value.(string); part != "value" || !enters { // the value would be what was entered
				shown[part] = gate.MaskCards(text)
			}
		}
		if kept["expect"] = shown; len(shown) == 0 {
			delete(kept, "expect")
		}
	}
	return kept
}
