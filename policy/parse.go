package policy

import (
	"embed"

	"github.com/belay-host/belay/internal/yamlfile"
	"github.com/belay-host/belay/tool"
)

//go:embed shipped/*.yaml
var shipped embed.FS

// Shipped returns the policy "standard" or "strict".
func Shipped(name string) (*Policy, error) {
	data, err := shipped.ReadFile("shipped/" + name + ".yaml")
	if err != nil {
		return nil, tool.Fail("bad_policy", "No policy is called %q. Use standard, strict or the path of a policy file.", name)
	}
	return Parse(name, data)
}

// Parse reads a policy file.
func Parse(name string, data []byte) (*Policy, error) {
	var p Policy
	if err := yamlfile.Decode(name, data, &p); err != nil {
		return nil, err
	}
	return &p, nil
}
