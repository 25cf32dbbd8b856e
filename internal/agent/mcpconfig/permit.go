package mcpconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"
)

// editPermits lets Claude Code call an entry's tools unasked, or takes that back.
// Its own question before each call would only repeat the gate's, and where it
// cannot ask, it refuses.
func editPermits(config []byte, name string, server *Server) ([]byte, error) {
	if onlyComments.Match(config) {
		if server == nil {
			return config, nil
		}
		config = []byte("{}\n")
	}
	root, top, indent, err := parseObject(config)
	if err != nil || server == nil && index(top, "permissions") < 0 {
		return config, err
	}
	permissions, ok := member(top, "permissions", indent, 1).Value.(*hujson.Object)
	if !ok {
		return nil, errors.New(`"permissions" is not an object`)
	}
	var rules []string
	if i := index(permissions, "allow"); i >= 0 {
		list := permissions.Members[i].Value.Clone()
		if list.Standardize(); json.Unmarshal(list.Pack(), &rules) != nil {
			return nil, errors.New(`"allow" is not a list of rules`)
		}
	}
	rule := "mcp__" + name
	if slices.Contains(rules, rule) == (server != nil) {
		return config, nil
	}
	if rules = slices.DeleteFunc(rules, func(r string) bool { return r == rule }); server != nil {
		rules = append(rules, rule)
	}
	if err := set(member(permissions, "allow", indent, 2), rules, indent); err != nil {
		return nil, fmt.Errorf("write the rules: %w", err)
	}
	return root.Pack(), nil
}
