package connector

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

//go:embed shipped/*.yaml
var shipped embed.FS

// Source is all that a connector is made from. It is what Belay stores, so a
// later edit of a file changes nothing until the person adds it again.
type Source struct {
	File  string            `json:"file" doc:"What messages call the text"`
	Text  string            `json:"text"`
	Tasks map[string]string `json:"tasks,omitempty" doc:"The task files that routes name"`
	Vars  map[string]string `json:"vars,omitempty"`
	Name  string            `json:"name,omitempty" doc:"Replaces the file's name"`
}

// Digest identifies the source.
func (s Source) Digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(Plain(s)))) }

// Shipped returns a connector that comes with Belay.
func Shipped(name string) (Source, bool) {
	text, err := shipped.ReadFile("shipped/" + name + ".yaml")
	return Source{File: name + ".yaml", Text: string(text)}, err == nil
}

// Load returns the source of the connector file at path, whose content is data,
// with the task files that it names.
func Load(path string, data []byte) (Source, error) {
	text, err := yamlfile.Text(path, data)
	if err != nil {
		return Source{}, err
	}
	if strings.TrimSpace(text) == "" {
		return Source{}, yamlfile.Errorf(path, 0, "is empty. `belay connector draft gitea` prints a connector to start from.")
	}
	source := Source{File: path, Text: text, Tasks: map[string]string{}}
	var f file
	if err := yamlfile.Decode(path, data, &f); err != nil {
		return Source{}, err
	}
	for _, node := range yamlfile.Pairs(&f.Capabilities) {
		var c capabilityFile
		if err := yamlfile.DecodeNode(path, node, &c); err != nil {
			return Source{}, err
		}
		for _, route := range c.Routes {
			if name := route.Task.Value; name != "" {
				if source.Tasks[name], err = readBeside(path, name); err != nil {
					return Source{}, yamlfile.Errorf(path, route.Line, "%s", tool.ReplyTo(err).Summary)
				}
			}
		}
	}
	return source, nil
}

func readBeside(path, name string) (string, error) {
	if name = strings.ReplaceAll(name, `\`, "/"); !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(path), name)
	}
	data, err := yamlfile.ReadFile(name, yamlfile.MaxSize)
	if err != nil {
		return "", err
	}
	return yamlfile.Text(name, data)
}
