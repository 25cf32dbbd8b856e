package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/anthropics/anthropic-sdk-go/packages/param"
	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/ledger/event"
)

// messages gets a turn from Anthropic's Messages API.
func (a *attempt) messages(ctx context.Context) (*model.Turn, error) {
	service := anthropic.NewMessageService(option.WithBaseURL(strings.TrimSuffix(strings.TrimSuffix(a.URL, "/"), "/v1")),
		option.WithAPIKey(a.Key), option.WithHTTPClient(a.client()), option.WithMaxRetries(0), option.WithoutOpenTelemetry())
	stream := service.NewStreaming(ctx, anthropic.MessageNewParams{
		Model:     a.Model,
		MaxTokens: a.MaxOutput,
		// One breakpoint keeps the tools and the system prompt; the request's own
		// moves along with the conversation.
		System:       []anthropic.TextBlockParam{{Text: a.System, CacheControl: anthropic.NewCacheControlEphemeralParam()}},
		CacheControl: anthropic.NewCacheControlEphemeralParam(),
		Tools:        a.anthropicTools(),
		Messages:     a.anthropicMessages(),
	}, a.contextEditing()...)
	defer stream.Close()

	var message anthropic.Message
	for stream.Next() {
		next := stream.Current()
		if err := message.Accumulate(next); err != nil {
			return nil, err
		}
		u := message.Usage
		a.usage = event.Usage{Input: u.InputTokens, Output: u.OutputTokens, CacheRead: u.CacheReadInputTokens, CacheWrite: u.CacheCreationInputTokens}
		a.text(next.Delta.Text)
		if next.Type == "message_stop" {
			return anthropicTurn(message)
		}
	}
	if sent, ok := errors.AsType[*anthropic.Error](stream.Err()); ok && a.refusal == nil {
		return nil, a.inStream(sent.RawJSON())
	}
	return nil, cmp.Or(stream.Err(), errCut)
}

// contextEditing has the API clear old results. It binds each thinking block to
// all that came before it, so an edit of Belay's would cost the model its reasoning.
func (a *attempt) contextEditing() []option.RequestOption {
	if !a.sends(contextEditing) {
		return nil
	}
	amount := func(of string, n int) object { return object{"type": of, "value": n} }
	return []option.RequestOption{
		option.WithHeaderAdd("anthropic-beta", anthropic.AnthropicBetaContextManagement2025_06_27),
		option.WithJSONSet("context_management.edits", []object{{
			"type": "clear_tool_uses_20250919", "trigger": amount("input_tokens", 50_000),
			"keep": amount("tool_uses", 8), "clear_at_least": amount("input_tokens", 20_000),
		}}),
	}
}

func anthropicTurn(message anthropic.Message) (*model.Turn, error) {
	turn := &model.Turn{Stop: model.Done}
	switch message.StopReason {
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded:
		turn.Stop = model.Truncated
	case anthropic.StopReasonRefusal:
		turn.Stop = model.Refused
	}
	own := anthropic.MessageParam{Role: anthropic.MessageParamRoleAssistant}
	for _, block := range message.Content {
		switch {
		case block.Type == "text" && strings.TrimSpace(block.Text) == "":
			continue // the API refuses its own empty text
		case block.Type == "text":
			turn.Text += block.Text
		case block.Type == "tool_use":
			turn.Calls = append(turn.Calls, model.Call{ID: block.ID, Toolset: model.Toolset(block.ToolsetName), Name: block.Name, Input: string(block.Input)})
		}
		own.Content = append(own.Content, block.ToParam())
	}
	if len(own.Content) == 0 {
		return turn, nil
	}
	var err error
	turn.Own, err = json.Marshal(own)
	return turn, err
}

func (a *attempt) anthropicTools() []anthropic.ToolUnionParam {
	var tools []anthropic.ToolUnionParam
	for _, t := range a.Tools {
		tools = append(tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: t.Name, Description: anthropic.String(t.Description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: parameters(t.Input)["properties"], Required: t.Input.Required},
		}})
	}
	// Half a click or a held key cannot be gated or verified, so the members
	// that would need one are not offered.
	off := anthropic.Bool(false)
	switch a.Toolset {
	case model.Computer:
		var set anthropic.ComputerToolset20260801Param
		c := &set.Configs
		c.HoldKey.Enabled, c.LeftMouseDown.Enabled, c.LeftMouseUp.Enabled, c.CursorPosition.Enabled = off, off, off, off
		tools = append(tools, anthropic.ToolUnionParam{OfComputerToolset20260801: &set})
	case model.Browser:
		var set anthropic.BrowserToolset20260801Param
		c := &set.Configs
		c.HoldKey.Enabled, c.LeftMouseDown.Enabled, c.LeftMouseUp.Enabled = off, off, off
		// Belay's own windows tool stands in for these.
		c.NewTab.Enabled, c.ListTabs.Enabled, c.SwitchTab.Enabled, c.CloseTab.Enabled = off, off, off, off
		on := anthropic.Bool(true) // these are off unless asked for
		c.JavascriptExec.Enabled, c.FileUpload.Enabled, c.ReadConsole.Enabled, c.ReadNetwork.Enabled = on, on, on, on
		tools = append(tools, anthropic.ToolUnionParam{OfBrowserToolset20260801: &set})
	}
	return tools
}

func (a *attempt) anthropicMessages() []anthropic.MessageParam {
	var messages []anthropic.MessageParam
	for _, m := range a.Messages {
		if m.Own != nil {
			if own := ownMessage(m); own != nil {
				messages = append(messages, param.Override[anthropic.MessageParam](own))
			}
			continue
		}
		var blocks []anthropic.ContentBlockParamUnion
		for _, r := range m.Results {
			result := &anthropic.ToolResultBlockParam{ToolUseID: r.ID, IsError: anthropic.Bool(r.Failed)}
			result.Content = []anthropic.ToolResultBlockParamContentUnion{{OfText: &anthropic.TextBlockParam{Text: r.Text}}}
			if r.Toolset != "" {
				result.ToolsetName = anthropic.String(string(r.Toolset))
			}
			if r.Image != nil && !r.Failed {
				image := anthropic.NewImageBlockBase64(r.Image.MediaType, encode(r.Image))
				result.Content = append(result.Content, anthropic.ToolResultBlockParamContentUnion{OfImage: image.OfImage})
			}
			blocks = append(blocks, anthropic.ContentBlockParamUnion{OfToolResult: result})
		}
		if m.Text != "" {
			blocks = append(blocks, anthropic.NewTextBlock(m.Text))
		}
		messages = append(messages, anthropic.NewUserMessage(blocks...))
	}
	return messages
}

// ownMessage returns the model's turn, less any thinking that is bound to a
// history which has changed, or nil if that leaves nothing.
func ownMessage(m model.Message) json.RawMessage {
	if !m.Rebased {
		return m.Own
	}
	var kept []string
	for _, block := range gjson.GetBytes(m.Own, "content").Array() {
		if !strings.HasSuffix(block.Get("type").String(), "thinking") {
			kept = append(kept, block.Raw)
		}
	}
	if kept == nil {
		return nil
	}
	return json.RawMessage(`{"role":"assistant","content":[` + strings.Join(kept, ",") + `]}`)
}
