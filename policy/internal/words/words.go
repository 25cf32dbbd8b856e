// Package words finds the words in labels, field names and paths that raise an
// action's risk. Text is split at punctuation and at changes of case, and only
// whole words count: "deleteRepo" holds "delete", and "undeleted" does not.
package words

import (
	"strings"
	"unicode"
)

// List is a set of words and phrases, separated by "|".
type List string

// The lists. The manual repeats the English ones.
const (
	Destructive List = "delete|destroy|erase|wipe|purge|truncate|obliterate|terminate|force push|drop table|drop database|" +
		"close account|remove account|remove repository|remove permanently|permanently remove|empty trash|factory reset|" +
		"löschen|supprimer|eliminar|borrar|elimina|excluir|verwijderen|usuń|удалить|删除|刪除|削除|삭제"
	Sensitive List = "pay|payment|payments|purchase|buy|checkout|place order|confirm order|transfer|withdraw|donate|refund|billing|" +
		"card number|cardnumber|credit card|cvv|cvc|iban|new password|newpassword|newpass|old password|oldpass|current password|" +
		"change password|reset password|set password|permission|permissions|acl|grant access|make admin|collaborator|collaborators|" +
		"api key|api keys|ssh key|ssh keys|deploy key|generate token|create token|two factor|2fa|" +
		"bezahlen|kaufen|payer|acheter|pagar|comprar|оплатить|支付|購入"
	Outward List = "send|publish|post|share|submit|upload|print|sign in|log in|login|authenticate|authorize|authorise|unlock|allow|grant|install|senden|envoyer|enviar"
)

// In reports whether text holds one of the list's words or phrases.
func (l List) In(text string) bool {
	text = spaced(text)
	for phrase := range strings.SplitSeq(string(l), "|") {
		if !strings.Contains(text, phrase) {
			continue
		}
		// Chinese, Japanese and Korean words have no spaces round them.
		if []rune(phrase)[0] > 0x2e7f || strings.Contains(text, " "+phrase+" ") {
			return true
		}
	}
	return false
}

func spaced(text string) string {
	var b strings.Builder
	b.WriteByte(' ')
	last := ' '
	for _, r := range text {
		switch {
		case unicode.Is(unicode.Cf, r):
			continue // invisible, so it does not split a word for a reader
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			if r = ' '; last == ' ' {
				continue
			}
		case unicode.IsUpper(r) && unicode.IsLower(last):
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToLower(r))
		last = r
	}
	return b.String() + " "
}
