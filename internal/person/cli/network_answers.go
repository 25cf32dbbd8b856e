package cli

import (
	"net/http"
	"net/url"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/approvals"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// answerRule is an answer with only the keys that it has, in the order in which one reads them.
type answerRule struct {
	Site         string               `yaml:"site"`
	Housekeeping bool                 `yaml:"housekeeping,omitempty"`
	Reads        bool                 `yaml:"reads,omitempty"`
	Method       string               `yaml:"method,omitempty"`
	Path         string               `yaml:"path,omitempty"`
	Values       *map[string][]string `yaml:"values,omitempty,flow"`
	Vary         []string             `yaml:"vary,omitempty,flow"`
	Search       []string             `yaml:"search,omitempty,flow"`
	SQL          []string             `yaml:"sql,omitempty,flow"`
}

func exportAnswersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export SITE", Short: "Print your answers about a site as rules for network.yaml", Args: cobra.ExactArgs(1)}
	project := cmd.Flags().String("project", gate.DefaultProject, "those of the project `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var answers approvals.Answers
		if err := call(cmd, http.MethodGet, "/api/answers?"+url.Values{"site": args, "project": {*project}}.Encode(), nil, &answers); err != nil {
			return err
		}
		if len(answers.Rules) == 0 {
			return tool.Fail("no_answers", "The project %s has no answers about %s. `belay grants` lists those that there are.", *project, args[0])
		}
		var rules []answerRule
		for _, r := range answers.Rules {
			rule := answerRule{r.Site, r.Housekeeping, r.Reads, r.Method, r.Path, &r.Values, r.Vary, r.Search, r.SQL}
			if r.Path == "" {
				rule.Values = nil
			}
			rules = append(rules, rule)
		}
		text, err := yaml.Marshal(map[string]any{"rules": rules})
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	}
	return cmd
}

func importAnswersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "import FILE", Short: "Take the answers in an exported file as your own, in one project", Args: cobra.ExactArgs(1)}
	project := cmd.Flags().String("project", gate.DefaultProject, "into the project `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := yamlfile.ReadFile(args[0], yamlfile.MaxSize); err != nil {
			return err // to ReadSettings, no file means the defaults
		}
		settings, err := proxy.ReadSettings(args[0])
		if err != nil {
			return err
		}
		if len(settings.Rules) == 0 {
			return yamlfile.Errorf(args[0], 0, "it has no rules. `belay network export SITE` writes some.")
		}
		var added approvals.Answers
		if err := call(cmd, http.MethodPost, "/api/answers?project="+url.QueryEscape(*project), approvals.Answers{Rules: settings.Rules}, &added); err != nil {
			return err
		}
		for _, rule := range added.Rules {
			say(cmd, "  %s", inert.Line(gate.DescribeGrant(rule.Grant())))
		}
		say(cmd, "New answers in the project %s: %d of %d. `belay grants` lists them.", *project, len(added.Rules), len(settings.Rules))
		return nil
	}
	return cmd
}
