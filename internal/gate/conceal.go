package gate

import (
	"regexp"
	"strings"
	"sync"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/vault"
)

const codeNames = `cv[vcn]2?|csc|ccv|(security|card|verification)[-_ ]?(code|value)`

var (
	cardNumber = regexp.MustCompile(`\b([2-6]\d{12,18}|[2-6]\d{3}(( |-|\+|%20)\d{3,6}){2,4})\b`)
	cardCode   = regexp.MustCompile(`(?i)((` + codeNames + `)(\]|%5D)?\\?["']?\s*[:=>]\s*\\?["']?)\d{3,4}\b`)
	cardField  = regexp.MustCompile(`(?i)(` + codeNames + `|(card|cc)\W?_?(number|num|no)\W?_?\d?|(^|[^a-z])(pan|cc\d))\]?$`)
	apart      = strings.NewReplacer("%20", "", " ", "", "-", "", "+", "")
)

// MaskCards returns text without its payment card numbers and security codes.
// A number keeps its last four digits, so that the person knows which card it is.
func MaskCards(text string) string {
	// The patterns take a second for a few megabytes, so they see only what is near a number.
	const reach = 128
	var out strings.Builder
	done, from, to, digits := 0, 0, 0, 0
	flush := func() {
		out.WriteString(text[done:from])
		out.WriteString(maskCards(text[from:to]))
		done = to
	}
	for i := range len(text) {
		if digits++; text[i] < '0' || text[i] > '9' {
			digits = 0
		}
		if digits < 3 {
			continue
		}
		if i-reach > to {
			flush()
			from = i - reach
		}
		to = min(i+reach, len(text))
	}
	flush()
	return out.String() + text[done:]
}

func maskCards(text string) string {
	text = cardNumber.ReplaceAllStringFunc(text, func(found string) string {
		// An expiry date or a code may follow, set off like one more group.
		for end := len(found); end > 0; end = strings.LastIndexAny(found[:end], " -+%") {
			if digits := apart.Replace(found[:end]); isCard(digits) {
				return "[card ending " + digits[len(digits)-4:] + "]"
			}
		}
		return found
	})
	return cardCode.ReplaceAllString(text, "${1}"+vault.Mask)
}

// isCard checks a number's length and its Luhn digit.
func isCard(digits string) bool {
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i]-'0') << (i % 2)
		sum += d/10 + d%10
	}
	return sum%10 == 0 && len(digits) >= 13 && len(digits) <= 19
}

// concealed is what was typed into a run's sensitive controls. A security code
// is too short for the redactor, which would find it in any text.
type concealed struct{ values sync.Map }

// Conceal keeps a value out of the run's cards, in any field that holds just it.
func (c *concealed) Conceal(value string) {
	if value = apart.Replace(value); value != "" {
		c.values.Store(value, true)
	}
}

// Concealed returns a field's value as it may be shown and stored.
func (c *concealed) Concealed(f event.Field) string {
	if masked := MaskCards(f.Value); masked != f.Value || f.Value == "" {
		return masked
	}
	if _, typed := c.values.Load(apart.Replace(f.Value)); typed || cardField.MatchString(f.Name) && strings.Trim(f.Value, "0123456789 -") == "" {
		return vault.Mask
	}
	return f.Value
}
