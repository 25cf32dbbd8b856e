package loop

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// The limits of a goal that sets none.
const (
	DefaultSteps  = 100
	DefaultTokens = 3_000_000
)

// Settings choose a goal's model and limit it.
type Settings struct {
	Model     string  `json:"model,omitempty" doc:"anthropic/NAME, openai/NAME, ollama/NAME, or any name with model_url"`
	URL       string  `json:"model_url,omitempty" doc:"The base of the model's API"`
	Key       string  `json:"model_key,omitempty" doc:"The name of the stored secret that holds the API key"`
	Actions   string  `json:"actions,omitempty" doc:"Also offer the vendor's own computer or browser actions"`
	MaxSteps  int     `json:"max_steps,omitempty"`
	MaxTokens int64   `json:"max_tokens,omitempty"`
	MaxSpend  float64 `json:"max_spend,omitempty" doc:"In the currency of price"`
	Price     string  `json:"price,omitempty" doc:"Of a million tokens: INPUT,OUTPUT[,CACHED]"`
}

// Choice is what [Settings] come to.
type Choice struct {
	model.Endpoint        // without its key
	Secret         string // the key's name, or empty if the model needs none

	otherwise []model.Endpoint
	toolset   model.Toolset
	maxSteps  int
	maxTokens int64
	maxSpend  float64
	price     *price
}

type price struct{ input, output, cached float64 }

func (p *price) of(u event.Usage) float64 {
	const writeCost = 1.25 // of filling the cache, against plain input
	return ((float64(u.Input)+writeCost*float64(u.CacheWrite))*p.input + float64(u.Output)*p.output + float64(u.CacheRead)*p.cached) / 1e6
}

var openAIName = regexp.MustCompile(`^(gpt-|o[0-9]|computer-use|codex)`)

// Choose checks the settings and fills in what they leave out.
func (s Settings) Choose() (Choice, error) {
	c := Choice{
		Secret: s.Key, toolset: model.Toolset(strings.ToLower(s.Actions)), maxSpend: s.MaxSpend,
		maxSteps: cmp.Or(s.MaxSteps, DefaultSteps), maxTokens: cmp.Or(s.MaxTokens, DefaultTokens),
	}
	err := c.locate(s)
	if err == nil && s.Price != "" {
		c.price, err = parsePrice(s.Price)
	}
	offered := map[model.Wire][]model.Toolset{model.Messages: {model.Computer, model.Browser}, model.Responses: {model.Computer}}
	switch {
	case err != nil:
		return Choice{}, err
	case c.toolset != "" && !slices.Contains(offered[c.Wire], c.toolset):
		return Choice{}, tool.Fail("bad_model", "%s has no %.40q actions. Anthropic has computer and browser, and OpenAI has computer.", s.Model, s.Actions)
	case c.maxSteps < 0 || c.maxTokens < 0 || !(c.maxSpend >= 0):
		return Choice{}, tool.Fail("bad_model", "a limit on steps, tokens or spend must be above zero.")
	case c.maxSpend > 0 && c.price == nil:
		return Choice{}, tool.Fail("bad_model", "Belay knows no prices, so --max-spend needs --price INPUT,OUTPUT for a million tokens, such as 3,15.")
	}
	return c, nil
}

func (c *Choice) locate(s Settings) error {
	whole, address := strings.TrimSpace(s.Model), strings.TrimSpace(s.URL)
	vendor, name := "", whole
	if i := strings.IndexAny(whole, "/:"); i > 0 && slices.Contains([]string{"anthropic", "openai", "ollama", "compatible"}, strings.ToLower(whole[:i])) {
		vendor, name = strings.ToLower(whole[:i]), whole[i+1:]
	}
	switch {
	case vendor != "":
	case strings.HasPrefix(name, "claude"):
		vendor = "anthropic"
	case address == "" && openAIName.MatchString(name):
		vendor = "openai"
	case strings.Contains(address+"/", ":11434/"):
		vendor = "ollama"
	}
	usual := map[string]model.Endpoint{
		"anthropic": {Wire: model.Messages, URL: "https://api.anthropic.com"},
		"openai":    {Wire: model.Responses, URL: "https://api.openai.com/v1"},
		"ollama":    {Wire: model.Ollama, URL: "http://127.0.0.1:11434"},
	}[vendor]
	if name == "" || address+usual.URL == "" {
		return tool.Fail("bad_model", "Belay cannot tell where the model %.60q is served. Write --model anthropic/NAME, openai/NAME or ollama/NAME, or add --model-url.", s.Model)
	}
	if address == "" && usual.Wire != model.Ollama {
		c.Secret = cmp.Or(c.Secret, vendor)
	}
	base, err := c.parseURL(cmp.Or(address, usual.URL))
	if err != nil {
		return err
	}
	c.Endpoint = endpoint(cmp.Or(usual.Wire, model.Chat), *base, name)
	// At another address, openai/NAME may as well be the model's whole name, as it
	// is at OpenRouter, Groq and vLLM. Only the server knows.
	if address != "" && c.Wire != model.Chat && c.toolset == "" {
		for _, name := range slices.Compact([]string{whole, name}) {
			c.otherwise = append(c.otherwise, endpoint(model.Chat, *base, name))
		}
	}
	return nil
}

func (c *Choice) parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, tool.Fail("bad_model", "the model's address must be a plain URL such as http://127.0.0.1:8080/v1, with its key in a stored secret.")
	}
	if ip := net.ParseIP(u.Hostname()); c.Secret != "" && u.Scheme == "http" && u.Hostname() != "localhost" && !ip.IsLoopback() && !ip.IsPrivate() {
		return nil, tool.Fail("bad_model", "the key would travel to %s in the clear. Use https.", u.Host)
	}
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/chat/completions")
	return u, nil
}

// endpoint gives base the form that a wire format's paths are added to.
func endpoint(wire model.Wire, base url.URL, name string) model.Endpoint {
	if wire == model.Ollama {
		base.Path = strings.TrimSuffix(base.Path, "/v1")
	} else if base.Path == "" && wire != model.Messages {
		base.Path = "/v1"
	}
	return model.Endpoint{Wire: wire, URL: base.String(), Model: name}
}

func parsePrice(text string) (*price, error) {
	bad := tool.Fail("bad_model", "%.40q is no price. Write INPUT,OUTPUT[,CACHED] for a million tokens, such as 3,15 or 2.5,10,0.25.", text)
	var parts []float64
	for part := range strings.SplitSeq(text, ",") {
		n, err := strconv.ParseFloat(strings.Trim(part, " $"), 64)
		if err != nil || !(n >= 0 && n < 1e9) {
			return nil, bad
		}
		parts = append(parts, n)
	}
	if len(parts) < 2 || len(parts) > 3 {
		return nil, bad
	}
	parts = append(parts, parts[0]) // with no price for cached input, assume no discount
	return &price{input: parts[0], output: parts[1], cached: parts[2]}, nil
}
