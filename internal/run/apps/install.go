package apps

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/sandbox"
)

const (
	maxScript   = 64 << 10 // bytes of a program that may be a wrapper
	maxSettings = 4 << 20  // bytes of an app's folder in /etc
	javaBridge  = "/usr/share/java/java-atk-wrapper.jar"
)

// furnish adds to a sandbox what an app has outside /usr, and returns the app
// as it is started there.
func (c Catalog) furnish(spec *sandbox.Spec, app App) App {
	program := c.program(app.argv[0])
	app.argv = append([]string{program}, app.argv[1:]...)
	real, _ := filepath.EvalSymlinks(program)
	mentions := strings.Join(append([]string{real}, app.argv...), " ")
	if info, err := os.Stat(program); err == nil && info.Size() <= maxScript {
		if script, _ := os.ReadFile(program); bytes.HasPrefix(script, []byte("#!")) {
			mentions += " " + string(script)
		}
	}
	inOpt := regexp.MustCompile(`(?:^|[\s"'=:])(` + regexp.QuoteMeta(filepath.Join(c.Root, "opt")) + `/\w[^/\n"':]*)/`)
	for _, found := range inOpt.FindAllStringSubmatch(mentions, -1) {
		m := sandbox.Mount{Target: found[1]}
		if m.Source, _ = filepath.EvalSymlinks(m.Target); isPublicFolder(m.Source) && !slices.Contains(spec.Mounts, m) {
			spec.Mounts = append(spec.Mounts, m)
		}
	}
	name := filepath.Base(program)
	for _, name := range slices.Compact([]string{name, strings.TrimRight(name, "0123456789.-")}) { // gimp-2.10 reads /etc/gimp
		if dir := filepath.Join(c.Root, "etc", name); name != "" && isPublicFolder(dir) {
			copySettings(spec.Files, dir)
		}
	}
	// Java speaks AT-SPI only through this bridge, and does not start if it is told to use a missing one.
	if _, err := os.Stat(javaBridge); err == nil {
		spec.Env = append(spec.Env, "JAVA_TOOL_OPTIONS=-Xbootclasspath/a:"+javaBridge+" -Djavax.accessibility.assistive_technologies=org.GNOME.Accessibility.AtkWrapper")
	}
	return app
}

func isPublicFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && info.Mode()&0o005 == 0o005
}

// copySettings copies the files of a folder that every user may read. It is not
// mounted, since under a host that is root the app could read the others too.
func copySettings(files map[string][]byte, dir string) {
	room := int64(maxSettings)
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error { // what cannot be read, the app does without
		if err != nil || d.IsDir() && !isPublicFolder(path) {
			return fs.SkipDir
		}
		if info, err := d.Info(); err == nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 && info.Size() <= room {
			if content, err := os.ReadFile(path); err == nil {
				files[path], room = content, room-info.Size()
			}
		}
		return nil
	})
}
