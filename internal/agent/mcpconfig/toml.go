package mcpconfig

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var tableHeader = regexp.MustCompile(`^\s*\[\[?([^\[\],]+)\]\]?\s*(#.*)?$`)

// editTOML replaces the lines of Belay's tables. No TOML library keeps
// comments, so it edits text, and then checks that nothing else has changed.
func (c Client) editTOML(config []byte, name string, server *Server) ([]byte, error) {
	entry, others, err := c.splitTOML(config, name)
	if err != nil {
		return nil, err
	}
	if server == nil && entry == nil {
		return config, nil
	}
	var table []byte
	if server != nil {
		before, _ := toml.Marshal(entry) // it came from TOML
		entry = c.update(entry, server)
		if after, _ := toml.Marshal(entry); bytes.Equal(before, after) {
			return config, nil
		}
		if table, err = toml.Marshal(map[string]any{c.section: map[string]any{name: entry}}); err != nil {
			return nil, err
		}
		table = bytes.TrimPrefix(table, []byte("["+c.section+"]\n"))
	}
	edited := bytes.TrimRight([]byte(withoutTables(string(config), c.section+"."+name)), "\n")
	if len(edited) > 0 {
		edited = append(edited, '\n')
	}
	if len(edited) > 0 && table != nil {
		edited = append(edited, '\n')
	}
	edited = append(edited, table...)
	if left, kept, err := c.splitTOML(edited, name); err != nil || !bytes.Equal(kept, others) || (left == nil) != (server == nil) {
		return nil, fmt.Errorf("its servers are not each in a [%s.NAME] table", c.section)
	}
	return edited, nil
}

// splitTOML returns the named entry, and all the rest in a canonical form.
func (c Client) splitTOML(config []byte, name string) (entry map[string]any, others []byte, err error) {
	var all map[string]any
	if err := toml.Unmarshal(config, &all); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return nil, nil, fmt.Errorf("line %d: %w", line, err)
		}
		return nil, nil, err
	}
	if servers, ok := all[c.section].(map[string]any); ok {
		entry, _ = servers[name].(map[string]any)
		if delete(servers, name); len(servers) == 0 {
			delete(all, c.section)
		}
	}
	others, err = toml.Marshal(all)
	return entry, others, err
}

// withoutTables drops a table and those under it, but not their comment lines.
func withoutTables(text, table string) string {
	inside := false
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		if m := tableHeader.FindStringSubmatch(line); m != nil {
			key := strings.NewReplacer(" ", "", "\t", "", `"`, "", "'", "").Replace(m[1])
			inside = key == table || strings.HasPrefix(key, table+".")
		}
		return inside && !strings.HasPrefix(strings.TrimSpace(line), "#")
	}), "\n")
}
