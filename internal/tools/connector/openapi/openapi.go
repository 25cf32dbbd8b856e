// Package openapi drafts a connector file from an OpenAPI 3 or Swagger 2 document.
//
// Each operation becomes a capability with one HTTP route. A GET is a read;
// anything else is a write whose risk its method and words can raise. Where a
// GET of the same path shows what a write sent, that is its readback. The
// draft is text, for the person to read and correct.
package openapi

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/tool"
)

// Options add what a document does not say.
type Options struct {
	Name   string
	URL    string   // the service's address; with no path, the document's is kept
	Secret string   // the stored secret to present
	Only   []string // patterns of capability names, such as issue.*
}

type draft struct {
	Name         string                 `yaml:"name"`
	Version      string                 `yaml:"version,omitempty"`
	Description  string                 `yaml:"description,omitempty"`
	URL          string                 `yaml:"url"`
	Auth         map[string]string      `yaml:"auth,omitempty,flow"`
	Contract     map[string]string      `yaml:"contract"`
	Capabilities map[string]*capability `yaml:"capabilities"`
}

var marker = regexp.MustCompile(`(?m)(^|[{,]\s*)["']?(openapi|swagger)["']?\s*:\s*["']?[23]`)

// Is reports whether data looks like an OpenAPI or Swagger document.
func Is(data []byte) bool {
	text, err := yamlfile.Text("", data)
	return err == nil && marker.MatchString(text)
}

// Draft returns a connector file for the document, and what it left out.
func Draft(name string, data []byte, o Options) (text string, leftOut []string, err error) {
	document, err := read(name, data)
	if err != nil {
		return "", nil, err
	}
	d := draft{
		Name:    cmp.Or(o.Name, slug(document.at("info", "title").text(), "-", 40), "api"),
		Version: document.at("info", "version").text(), Description: sentence(document.at("info", "title").text()),
		Contract: map[string]string{
			"data":          "Whatever the service returns.",
			"side_effects":  "Changes the service, as its description says.",
			"reversibility": "Not known: treat it as permanent.",
		},
	}
	if d.URL, err = address(name, document.address(), o.URL); err != nil {
		return "", nil, err
	}
	if o.Secret != "" {
		header, scheme := document.auth()
		d.Auth = map[string]string{"secret": o.Secret, "header": header, "scheme": scheme}
	}
	d.Capabilities, leftOut = operations(document, o.Only)
	if n := len(d.Capabilities); n == 0 || n > connector.MaxCapabilities {
		return "", nil, yamlfile.Errorf(name, 0, "has %d operations that can be drafted, and a connector takes 1 to %d. Choose them with --only, such as --only 'issue.*'.", n, connector.MaxCapabilities)
	}
	out := bytes.NewBufferString("# Drafted from an API description. Check each risk, target and readback.\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(d); err != nil {
		return "", nil, fmt.Errorf("write the draft: %w", err)
	}
	return out.String(), leftOut, nil
}

func address(name, documented, given string) (string, error) {
	base, err := url.Parse(strings.TrimRight(cmp.Or(given, documented), "/"))
	if err != nil || base.Host == "" || base.Scheme == "" {
		return "", tool.Fail("missing_url", "%s does not say where the service is. Give its address with --url https://HOST.", name)
	}
	if own, err := url.Parse(documented); err == nil && base.Path == "" {
		base.Path = strings.TrimRight(own.Path, "/")
	}
	return base.String(), nil
}

func operations(document value, only []string) (capabilities map[string]*capability, leftOut []string) {
	capabilities = map[string]*capability{}
	paths := document.at("paths")
	for _, route := range paths.keys() {
		var reader *capability
		for _, method := range []string{"get", "post", "put", "patch", "delete"} {
			op := operation{value: paths.at(route, method), path: route, method: strings.ToUpper(method), shared: paths.at(route, "parameters")}
			name := op.name()
			if !op.exists() || len(only) > 0 && !slices.ContainsFunc(only, func(pattern string) bool { return matches(pattern, name) }) {
				continue
			}
			c, why := op.capability()
			if why != "" {
				leftOut = append(leftOut, fmt.Sprintf("%s %s: %s", op.method, route, why))
				continue
			}
			c.name = unused(name, func(name string) bool { return capabilities[name] != nil })
			if capabilities[c.name] = c; method == "get" {
				reader = c
			} else if reader != nil {
				c.readBackWith(reader)
			}
		}
	}
	return capabilities, leftOut
}

func matches(pattern, name string) bool {
	ok, err := path.Match(strings.ToLower(pattern), name)
	return ok && err == nil
}

func unused(name string, taken func(string) bool) string {
	candidate := name
	for i := 2; taken(candidate); i++ {
		candidate = fmt.Sprintf("%s_%d", name, i)
	}
	return candidate
}

var (
	hump    = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	nonWord = regexp.MustCompile(`[^a-z0-9]+`)
)

// slug returns text as lower-case words joined by separator.
func slug(text, separator string, limit int) string {
	text = strings.Trim(nonWord.ReplaceAllString(strings.ToLower(hump.ReplaceAllString(text, "$1 $2")), separator), separator)
	return strings.TrimRight(text[:min(len(text), limit)], separator)
}

// sentence returns the start of a description, on one line.
func sentence(text string) string {
	const limit = 240
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return string(runes)
}
