package policy

import (
	"path/filepath"
	"strings"

	"github.com/belay-host/belay/policy/internal/target"
	"github.com/belay-host/belay/tool"
)

// Grants turns the words of the grant flags into grants, with no id, subject
// or scope. Its error is a [*tool.Refusal].
func Grants(access tool.Access) ([]Grant, error) {
	grants, err := connections(access)
	if err != nil {
		return nil, err
	}
	for _, text := range access.Sites {
		site, err := target.ParseSite(text)
		if err != nil {
			return nil, tool.Fail("bad_grant", "--site %q %v. Give HOST, HOST:PORT, *.example.com, '*' or a URL.", text, err)
		}
		grants = append(grants, Grant{Capability: Site, Resource: site})
	}
	for _, text := range access.Allow {
		grant, err := parseAllow(text)
		if err != nil {
			return nil, err
		}
		grants = append(grants, grant)
	}
	for i, dir := range append(access.Read[:len(access.Read):len(access.Read)], access.Write...) {
		if !filepath.IsAbs(dir) {
			return nil, tool.Fail("bad_grant", "The folder %q is not an absolute path. Give its full path.", dir)
		}
		grant := Grant{Capability: Folder, Resource: filepath.Clean(dir), Actions: []string{"read"}}
		if i >= len(access.Read) {
			grant.Actions = append(grant.Actions, "create", "modify", "delete")
		}
		grants = append(grants, grant)
	}
	for _, kind := range []struct {
		capability Capability
		names      []string
	}{{App, access.Apps}, {Plugin, access.Plugins}, {Secret, access.Secrets}} {
		for _, name := range kind.names {
			if name = strings.TrimSpace(name); name == "" {
				return nil, tool.Fail("bad_grant", "--%s is empty. Give a name.", kind.capability)
			}
			grants = append(grants, Grant{Capability: kind.capability, Resource: name})
		}
	}
	if access.Shell {
		grants = append(grants, Grant{Capability: Shell})
	}
	if access.Toolchains {
		grants = append(grants, Grant{Capability: Toolchains})
	}
	for _, text := range access.Env {
		if name, _, ok := strings.Cut(text, "="); !ok || name == "" || strings.ContainsAny(name, " \t\n") || strings.ContainsRune(text, 0) {
			return nil, tool.Fail("bad_grant", "--env %.60q is not a variable and its value. Write NAME=VALUE.", text)
		}
	}
	if access.Profile != "" {
		grants = append(grants, Grant{Capability: Profile, Resource: access.Profile})
	}
	switch strings.ToLower(access.Destructive) {
	case "", "deny":
	case "ask":
		grants = append(grants, Grant{Capability: Destructive})
	default:
		return nil, tool.Fail("bad_grant", "--destructive %q is not known. Use deny or ask.", access.Destructive)
	}
	return grants, nil
}

func parseAllow(text string) (Grant, error) {
	const hint = "Write 'ACTION TARGET', such as 'POST wiki.example/doku.php' or 'issue.create acme/site'."
	words := strings.Fields(text)
	if len(words) == 0 || strings.ContainsAny(words[0], "/:") {
		return Grant{}, tool.Fail("bad_grant", "--allow %q has no action. %s", text, hint)
	}
	verb, resource := words[0], strings.Join(words[1:], " ")
	if resource == "" && !target.IsRequest(verb) {
		// Alone, a capability's name cannot be told from a host whose action was forgotten.
		return Grant{}, tool.Fail("bad_grant", "--allow %q needs two parts; * stands for any target. %s", text, hint)
	}
	if resource == "" {
		resource = "*"
	}
	if strings.EqualFold(verb, Push) && resource != "*" {
		verb, resource = Push, Repository(resource)
	} else if target.IsRequest(verb) {
		if verb = strings.ToUpper(verb); verb == "UPLOAD" {
			verb = "upload"
		}
		var err error
		if resource, err = target.ParseRequest(resource); err != nil {
			return Grant{}, tool.Fail("bad_grant", "The target of --allow %q %v. %s", text, err, hint)
		}
	}
	return Grant{Capability: External, Resource: resource, Actions: []string{verb}}, nil
}
