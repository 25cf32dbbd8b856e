package task

import (
	"fmt"
	"strings"
)

// misfit says why value cannot stand, unfiltered, after the text before it in
// the argument arg: a shell or a server would not take it as the text that it is.
func misfit(arg, before, name, value string) error {
	special, filter := "", ""
	switch _, query, inQuery := strings.Cut(before, "?"); {
	case arg == "command" && before != "":
		special, filter = shellSpecial(before), "shell"
	case arg == "target" && inQuery && strings.Contains(query, "=") && !strings.ContainsAny(before, ` "`):
		special, filter = "&#+", "url"
	}
	i := strings.IndexAny(value, special)
	if i < 0 {
		return nil
	}
	where := map[string]string{"shell": ", outside any quotes,", "url": ""}[filter]
	return fmt.Errorf("the %q in the value of %s would not stay text. Write ${%[2]s|%[3]s}%[4]s or ${%[2]s|raw} if that is meant", value[i], name, filter, where)
}

// shellSpecial returns the characters that a shell acts on at the end of command.
func shellSpecial(command string) string {
	var quote byte
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
	}
	switch quote {
	case '\'':
		return "'"
	case '"':
		return "\"$`\\"
	}
	return " \t\n;&|<>()$`\\\"'*?[{#"
}
