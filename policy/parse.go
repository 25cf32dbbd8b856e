package policy

import (
	"embed"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// The limits on a policy, which bound the work of verifying it.
const (
	maxMarks  = 8
	maxLabels = 64
	maxRules  = 32 // gates, and parts of the forbidden region
)

//go:embed shipped/*.yaml
var shipped embed.FS

// Source returns the file of the policy "standard" or "strict".
func Source(name string) ([]byte, error) {
	data, err := shipped.ReadFile("shipped/" + name + ".yaml")
	if err != nil {
		return nil, tool.Fail("bad_policy", "No policy is called %q. Use standard, strict or the path of a policy file.", name)
	}
	return data, nil
}

// Shipped returns the policy "standard" or "strict".
func Shipped(name string) (*Policy, error) {
	data, err := Source(name)
	if err != nil {
		return nil, err
	}
	return Parse(name, data)
}

// Parse reads a policy from YAML or JSON, and checks that it is well formed.
// Name is what errors call the file. Whether it is safe is for [Policy.Verify].
func Parse(name string, data []byte) (*Policy, error) {
	var p Policy
	if err := yamlfile.Decode(name, data, &p); err != nil {
		return nil, err
	}
	if p.Name == "" {
		p.Name = strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
	}
	for i := range p.Gates {
		p.Gates[i].Then = Verdict(strings.ToLower(string(p.Gates[i].Then)))
	}
	if err := p.wellFormed(); err != nil {
		return nil, tool.Fail("bad_policy", "%s: %v.", name, err)
	}
	return &p, nil
}

var namePattern = regexp.MustCompile(`^[\pL][\pL\pN_.-]*$`)

func (p *Policy) wellFormed() error {
	switch {
	case len(p.Labels) == 0 || len(p.Forbidden) == 0:
		return fmt.Errorf("a policy needs labels and a forbidden region, or there is nothing to prove")
	case len(p.Marks) > maxMarks || len(p.Labels) > maxLabels || len(p.Gates) > maxRules || len(p.Forbidden) > maxRules:
		return fmt.Errorf("a policy has at most %d marks, %d labels, %d gates and %[3]d forbidden rules", maxMarks, maxLabels, maxRules)
	case p.FreeLinks < 0:
		return fmt.Errorf("free_links is below zero")
	}
	labels := slices.Sorted(maps.Keys(p.Labels))
	var effects, gates, rules []string
	errs := []error{distinct("mark", p.Marks), distinct("label", labels)}
	for _, name := range labels {
		label := p.Labels[name]
		effects = append(effects, label.Effects...)
		errs = append(errs, among("the label "+name, "mark", slices.Concat(label.Sets, label.Clears), p.Marks))
	}
	for _, rule := range p.Forbidden {
		rules = append(rules, rule.Name)
		errs = append(errs, among("the forbidden rule "+rule.Name, "mark", rule.Marks, p.Marks))
		if rule.Effect != "" {
			errs = append(errs, among("the forbidden rule "+rule.Name, "effect", []string{rule.Effect}, effects))
		} else if len(rule.Marks) == 0 {
			errs = append(errs, fmt.Errorf("the forbidden rule %s needs marks or an effect", rule.Name))
		}
	}
	for _, gate := range p.Gates {
		gates = append(gates, gate.Name)
		errs = append(errs, among("the gate "+gate.Name, "mark", gate.When, p.Marks), among("the gate "+gate.Name, "label", gate.Labels, labels))
		if gate.Then != Ask && gate.Then != Deny {
			errs = append(errs, fmt.Errorf("the gate %s needs `then: ask` or `then: deny`, not %+q", gate.Name, gate.Then))
		}
	}
	for _, err := range append(errs, distinct("gate", gates), distinct("forbidden rule", rules)) {
		if err != nil {
			return err
		}
	}
	return nil
}

func distinct[S ~string](kind string, names []S) error {
	for i, name := range names {
		if !namePattern.MatchString(string(name)) || utf8.RuneCountInString(string(name)) > 64 {
			return fmt.Errorf("%q is no name for a %s: use a letter, then letters, digits and underscores", name, kind)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("there is more than one %s called %s", kind, name)
		}
	}
	return nil
}

func among[S ~string](user, kind string, used, known []S) error {
	for _, name := range used {
		if slices.Contains(known, name) {
			continue
		}
		var names []string
		for _, k := range known {
			names = append(names, string(k))
		}
		if near := yamlfile.Suggest(string(name), names); near != "" {
			return fmt.Errorf("%s names the %s %q, which does not exist; write %s if that is what you meant", user, kind, name, near)
		}
		return fmt.Errorf("%s names the %s %q, which does not exist", user, kind, name)
	}
	return nil
}
