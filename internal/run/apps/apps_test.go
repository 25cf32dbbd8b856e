package apps

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const entry = "[Desktop Entry]\nType=Application\nName=Editor\n"

func TestCommand(t *testing.T) {
	for exec, want := range map[string][]string{
		`edit %U`:                      {"edit", "/a b"},
		`edit`:                         {"edit", "/a b"},
		`edit %i --title %c %f --last`: {"edit", "--title", "Editor", "/a b", "--last"},
		`"my edit" "a \\"b\\"" 100%%`:  {"my edit", `a "b"`, "100%", "/a b"},
		`sh -c "edit %f"`:              {"sh", "-c", "edit ", "/a b"},
	} {
		app, ok := parseEntry("\ufeff" + strings.ReplaceAll(entry+"Exec = "+exec+"\n[Desktop Action new]\nExec=other\n", "\n", "\r\n"))
		if got := app.command("/a b"); !ok || !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", exec, got, want)
		}
	}
}

func FuzzEntry(f *testing.F) {
	for _, rest := range []string{"Exec=edit %U", `Exec="open`, "Exec=%f", "Exec=a\nTerminal=true", `Exec="\\`} {
		f.Add(entry + rest)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const file = "/\x00file"
		app, ok := parseEntry(text)
		if ok && (len(app.argv) == 0 || len(app.command("")) == 0 || !slices.Contains(app.command(file), file)) {
			t.Errorf("%q gives %q", text, app.command(file))
		}
	})
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"edit": "", "office": "", "bare": "",
		"org.example.Edit.desktop": entry + "Exec=edit %U",
		"office-sheet.desktop":     entry + "Name=Sheets\nExec=office --sheet %U",
		"helper.desktop":           entry + "Exec=office --help\nNoDisplay=true",
		"console.desktop":          entry + "Exec=edit\nTerminal=true",
		"removed.desktop":          entry + "Exec=gone",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	c := Catalog{Entries: []string{dir}, Programs: []string{dir}}
	if list := c.List(); len(list) != 2 || list[0].Name != "edit" || list[1].Name != "office-sheet" {
		t.Errorf("listed %+v", list)
	}
	for name, want := range map[string]string{
		"edit": "edit", "org.example.Edit.desktop": "edit", "Sheets": "office --sheet", "helper": "office --help", "bare": "bare",
		"removed": "", "console": "", "../bare": "", "": "", "edit --flag": "",
	} {
		if app, err := c.Find(name); app.Command != want || want == "" && tool.Reason(err) != "no_such_app" {
			t.Errorf("%q finds %q (%v), want %q", name, app.Command, err, want)
		}
	}
}

func TestOnlyFilesInTheFoldersAreHandedOver(t *testing.T) {
	dir := t.TempDir()
	mounts := []sandbox.Mount{{Source: dir, Writable: true}}
	for file, want := range map[string]string{
		"a.txt": dir + "/a.txt", "--help": dir + "/--help", dir + "/b/../c": dir + "/c",
		"../a.txt": "", dir + "x/a.txt": "", "/etc/passwd": "",
	} {
		if got, err := within(mounts, file); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q (%v), want %q", file, got, err, want)
		}
	}
}

func TestAnAppBringsItsOwnFoldersAndNoOthers(t *testing.T) {
	root := t.TempDir()
	for path, text := range map[string]string{
		"opt/Paint Pro/bin/paint-2.1": "", "opt/lib/run": "", "opt/other/key": "", "bin/wrapped": "#!/bin/sh\nexec " + root + "/opt/lib/run",
		"opt/Paint Pro/paint.desktop": entry + `Exec="` + root + `/opt/Paint Pro/bin/paint-2.1" %f`, "etc/paint/2/rc": "", "etc/paint/key": "",
	} {
		path = filepath.Join(root, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Chmod(root+"/etc/paint/key", 0o640); err != nil {
		t.Fatal(err)
	}
	c := Catalog{Entries: []string{root + "/opt/*"}, Programs: []string{root + "/bin", root + "/opt/*/bin"}, Root: root}
	for name, want := range map[string][]string{
		"paint": {"/opt/Paint Pro", "/etc/paint/2/rc"}, "paint-2.1": {"/opt/Paint Pro", "/etc/paint/2/rc"}, "wrapped": {"/opt/lib"},
	} {
		app, err := c.Find(name)
		if err != nil {
			t.Fatal(err)
		}
		spec := sandbox.Spec{Files: map[string][]byte{}}
		c.furnish(&spec, app)
		var got []string
		for _, m := range spec.Mounts {
			got = append(got, strings.TrimPrefix(m.Target, root))
		}
		for path := range spec.Files {
			got = append(got, strings.TrimPrefix(path, root))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gets %q, want %q", name, got, want)
		}
	}
}
