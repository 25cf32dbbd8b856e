package plugin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const (
	readVerbs = "get list read search find view show describe lookup fetch browse inspect count retrieve"

	// otherVerbs also holds the words that join two verbs, so that a verb that
	// is missing here is still noticed.
	otherVerbs = `and or then
		accept ack acknowledge activate add append apply approve archive assign attach ban block book build buy call cancel
		change charge check checkout claim clean clear click clone close comment commit complete configure connect consume
		copy create deactivate decrement delete deploy dequeue destroy disable discard dismiss dispatch do download drain
		drop edit email enable enqueue erase eval evaluate exec execute export flag flush follow fork forward generate grant
		import increment init insert install invite invoke join kill launch leave lock login make mark merge migrate modify
		move mute notify open order overwrite patch pay pin pop post provision prune publish purge push put query reboot
		refresh register reject remove rename renew reopen replace reply reserve reset resolve restart restore resume
		retry revert revoke rotate run save schedule sell send set share sign start stop store submit subscribe suspend sync
		take terminate toggle touch transfer trash trigger truncate uninstall unlock unset update upgrade upload upsert
		vote wipe withdraw write`
)

var (
	hump    = regexp.MustCompile(`(\p{Ll}|\d)(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll})`)
	nonWord = regexp.MustCompile(`[^\pL\pN]+`)
)

func words(name string) []string {
	return strings.Fields(strings.ToLower(nonWord.ReplaceAllString(hump.ReplaceAllString(name, "$1$3 $2$4"), " ")))
}

// label returns the risk of a plugin's tool. It is a read only if its name is
// one read verb with no other verb, and the server's hints do not say otherwise.
func label(plugin, name string, hints *mcp.ToolAnnotations) tool.Risk {
	doubted := hints != nil && (!hints.ReadOnlyHint || hints.DestructiveHint != nil && *hints.DestructiveHint)
	if readsOnly(plugin, name) && !doubted {
		return tool.R0
	}
	return max(tool.R3, policy.RiskOfWords(name))
}

func readsOnly(plugin, name string) bool {
	all, reads, others := words(name), strings.Fields(readVerbs), strings.Fields(otherVerbs)
	verb := -1
	for i, word := range all {
		if slices.Contains(others, word) || slices.Contains(reads, word) && verb >= 0 {
			return false
		}
		if slices.Contains(reads, word) {
			verb = i
		}
	}
	// A word before the verb may be a verb that is not listed, and "list" its
	// object. So only the plugin's own name may come first, or the subject of
	// a verb that is never a noun.
	return verb == 0 || verb == 1 && (slices.Contains(words(plugin), all[0]) || all[1] == "get" || all[1] == "read" && len(all) == 2)
}
