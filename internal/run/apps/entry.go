package apps

import (
	"slices"
	"strings"
)

// maxEntry is how much of a .desktop file is read.
const maxEntry = 256 << 10

// parseEntry reads a .desktop file, and reports whether it starts an app with a window.
func parseEntry(text string) (App, bool) {
	unescape := strings.NewReplacer(`\s`, " ", `\n`, "\n", `\t`, "\t", `\r`, "\r", `\\`, `\`)
	keys, inEntry := map[string]string{}, false
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			inEntry = line == "[Desktop Entry]"
		} else if key, value, ok := strings.Cut(line, "="); ok && inEntry {
			keys[strings.TrimSpace(key)] = unescape.Replace(strings.TrimSpace(value))
		}
	}
	app := App{Title: keys["Name"], Comment: keys["Comment"], argv: splitExec(keys["Exec"]), listed: keys["NoDisplay"] != "true"}
	if keys["Type"] != "Application" || keys["Terminal"] == "true" || keys["Hidden"] == "true" || len(app.command("")) == 0 {
		return App{}, false
	}
	app.Command = strings.Join(app.command(""), " ")
	return app, true
}

// splitExec splits a command line in which only double quotes group, and
// nothing is expanded. It returns nil if a quote is left open.
func splitExec(line string) (argv []string) {
	var word strings.Builder
	quoted, escaped, started := false, false, false
	for _, c := range line + " " {
		switch {
		case escaped:
			word.WriteRune(c)
			escaped = false
		case c == '\\' && quoted:
			escaped = true
		case c == '"':
			quoted, started = !quoted, true
		case (c == ' ' || c == '\t') && !quoted:
			if started {
				argv = append(argv, word.String())
			}
			word.Reset()
			started = false
		default:
			word.WriteRune(c)
			started = true
		}
	}
	if quoted {
		return nil
	}
	return argv
}

// command returns what to run to open file, which may be empty. The file only
// ever becomes a whole argument, so a shell in the entry cannot be fed one.
func (a App) command(file string) (argv []string) {
	for _, word := range a.argv {
		switch {
		case slices.Contains([]string{"%f", "%F", "%u", "%U"}, word):
			if file != "" {
				argv, file = append(argv, file), ""
			}
		case len(word) != 2 || word[0] != '%' || word == "%%":
			argv = append(argv, strings.NewReplacer("%%", "%", "%f", "", "%F", "", "%u", "", "%U", "", "%c", a.Title).Replace(word))
		case word == "%c":
			argv = append(argv, a.Title)
		}
	}
	if file != "" {
		argv = append(argv, file)
	}
	return argv
}
