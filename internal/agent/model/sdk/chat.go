package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/ledger/event"
)

// chat gets a turn from an endpoint that speaks OpenAI's chat completions.
func (a *attempt) chat(ctx context.Context) (*model.Turn, error) {
	params := openai.ChatCompletionNewParams{Model: a.Model, Messages: a.chatMessages()}
	if a.sends(maxTokens) { // the name that local servers know
		params.MaxTokens = openai.Int(a.MaxOutput)
	} else {
		params.MaxCompletionTokens = openai.Int(a.MaxOutput)
	}
	if a.sends(streamUsage) {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	for _, t := range a.Tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: t.Name, Description: openai.String(t.Description), Parameters: parameters(t.Input),
		}))
	}
	service := openai.NewChatCompletionService(a.openAIOptions()...)
	stream := service.NewStreaming(ctx, params)
	defer stream.Close()

	turn := &chatTurn{at: map[int64]int{}, own: reasoning{}}
	for stream.Next() {
		chunk := stream.Current()
		if u := chunk.Usage; u.PromptTokens+u.CompletionTokens > 0 {
			cached := u.PromptTokensDetails.CachedTokens
			a.usage = event.Usage{Input: u.PromptTokens - cached, Output: u.CompletionTokens, CacheRead: cached}
		}
		for _, choice := range chunk.Choices {
			a.text(choice.Delta.Content)
			turn.add(choice)
		}
	}
	if err := stream.Err(); err != nil || turn.Stop == "" {
		return nil, a.openAIError(err)
	}
	return &turn.Turn, a.keepChat(turn)
}

// chatTurn is a turn that is coming in.
type chatTurn struct {
	model.Turn
	at     map[int64]int // which call a chunk's index means
	own    reasoning     // of the message
	signed []reasoning   // of each call
}

// add adds a chunk. The SDK's accumulator trusts a call's index,
// which some servers leave at 0 for every call, so a new id starts a new one.
func (turn *chatTurn) add(choice openai.ChatCompletionChunkChoice) {
	turn.own.add(gjson.Parse(choice.Delta.RawJSON()))
	turn.Text += choice.Delta.Content + choice.Delta.Refusal
	for _, part := range choice.Delta.ToolCalls {
		i, known := turn.at[part.Index]
		if !known || part.ID != "" && part.ID != turn.Calls[i].ID || part.ID == "" && part.Function.Name != "" && json.Valid([]byte(turn.Calls[i].Input)) {
			i = len(turn.Calls)
			turn.at[part.Index], turn.Calls, turn.signed = i, append(turn.Calls, model.Call{ID: part.ID}), append(turn.signed, reasoning{})
		}
		turn.signed[i].add(gjson.Parse(part.RawJSON()))
		turn.Calls[i].Name = cmp.Or(turn.Calls[i].Name, part.Function.Name)
		turn.Calls[i].Input += part.Function.Arguments
	}
	switch choice.FinishReason {
	case "":
	case "length":
		turn.Stop = model.Truncated
	case "content_filter":
		turn.Stop = model.Refused
	default:
		turn.Stop = model.Done
	}
}

// keepChat sets the message that stands for turn in later requests.
func (a *attempt) keepChat(turn *chatTurn) (err error) {
	turn.own["role"], turn.own["content"] = "assistant", turn.Text
	for i := range turn.Calls {
		call := &turn.Calls[i]
		call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", len(a.Messages), i))
		arguments := call.Input
		if !json.Valid([]byte(arguments)) {
			arguments = "{}" // servers refuse a history that holds broken JSON
		}
		own := turn.signed[i]
		own["id"], own["type"], own["function"] = call.ID, "function", object{"name": call.Name, "arguments": arguments}
		turn.own["tool_calls"] = turn.signed
	}
	turn.Own, err = json.Marshal(turn.own)
	return err
}

func (a *attempt) chatMessages() []openai.ChatCompletionMessageParamUnion {
	messages := []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(a.System)}
	for _, m := range a.Messages {
		if m.Own != nil {
			messages = append(messages, openai.ChatCompletionMessageParamUnion{OfAssistant: new(param.Override[openai.ChatCompletionAssistantMessageParam](m.Own))})
			continue
		}
		var pictures []openai.ChatCompletionContentPartUnionParam // a tool's message cannot hold one
		for _, r := range m.Results {
			messages = append(messages, openai.ToolMessage(r.Text, r.ID))
			if r.Image != nil {
				pictures = append(pictures,
					openai.TextContentPart(pictureFrom(r)),
					openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: dataURL(r.Image)}))
			}
		}
		if len(pictures) > 0 {
			messages = append(messages, openai.UserMessage(pictures))
		}
		if m.Text != "" {
			messages = append(messages, openai.UserMessage(m.Text))
		}
	}
	return messages
}
