package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/ledger/event"
)

// blank is a one-pixel PNG. The answer to a computer call must be a picture,
// even when the real one has been dropped from the history.
const blank = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="

func (a *attempt) openAIOptions() []option.RequestOption {
	options := []option.RequestOption{option.WithBaseURL(a.URL), option.WithHTTPClient(a.client()), option.WithMaxRetries(0)}
	if a.Key != "" {
		options = append(options, option.WithAPIKey(a.Key))
	}
	return options
}

// responses gets a turn from OpenAI's Responses API. Nothing is stored there,
// so that the history which Belay edits is the only one.
func (a *attempt) responses(ctx context.Context) (*model.Turn, error) {
	input, err := a.responseItems()
	if err != nil {
		return nil, err
	}
	params := responses.ResponseNewParams{
		Model:           a.Model,
		Instructions:    openai.String(a.System),
		Input:           responses.ResponseNewParamsInputUnion{OfInputItemList: input},
		MaxOutputTokens: openai.Int(a.MaxOutput),
		Store:           openai.Bool(false),
		PromptCacheKey:  openai.String(a.CacheKey),
	}
	if a.sends(sealedReasoning) {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	for _, t := range a.Tools {
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name: t.Name, Description: openai.String(t.Description), Parameters: parameters(t.Input), Strict: openai.Bool(false),
		}})
	}
	if a.Toolset == model.Computer {
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfComputer: new(responses.NewComputerToolParam())})
	}
	service := responses.NewResponseService(a.openAIOptions()...)
	stream := service.NewStreaming(ctx, params)
	defer stream.Close()
	var done []responses.ResponseOutputItemUnion
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "response.output_text.delta":
			a.text(event.Delta)
		case "response.output_item.done":
			done = append(done, event.Item)
		case "response.completed", "response.incomplete":
			if len(done) >= len(event.Response.Output) { // these are the ones to send back
				event.Response.Output = done
			}
			return a.responseTurn(event.Response)
		case "response.failed":
			return nil, a.inStream(event.Response.Error.RawJSON())
		case "error":
			return nil, a.inStream(event.RawJSON())
		}
	}
	return nil, a.openAIError(stream.Err())
}

// openAIError returns why a stream ended before its turn did.
func (a *attempt) openAIError(err error) error {
	if sent, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return a.inStream(string(sent.Event.Data))
	}
	return cmp.Or(err, errCut)
}

func (a *attempt) responseTurn(r responses.Response) (*model.Turn, error) {
	cached := r.Usage.InputTokensDetails
	a.usage = event.Usage{
		Input: r.Usage.InputTokens - cached.CachedTokens - cached.CacheWriteTokens, Output: r.Usage.OutputTokens,
		CacheRead: cached.CachedTokens, CacheWrite: cached.CacheWriteTokens,
	}
	turn := &model.Turn{Text: r.OutputText(), Stop: model.Done}
	switch {
	case r.IncompleteDetails.Reason == "content_filter":
		turn.Stop = model.Refused
	case r.Status == responses.ResponseStatusIncomplete:
		turn.Stop = model.Truncated
	}
	var own []json.RawMessage
	for _, item := range r.Output {
		own = append(own, json.RawMessage(item.RawJSON()))
		switch item.Type {
		case "function_call":
			call := item.AsFunctionCall()
			turn.Calls = append(turn.Calls, model.Call{ID: call.CallID, Name: call.Name, Input: call.Arguments})
		case "computer_call":
			turn.Calls = append(turn.Calls, model.Call{ID: item.CallID, Toolset: model.Computer, Name: item.Type, Input: item.RawJSON()})
		}
		for _, part := range item.Content {
			if part.Type == "refusal" {
				turn.Stop, turn.Text = model.Refused, part.Refusal
			}
		}
	}
	if len(own) == 0 {
		return turn, nil
	}
	var err error
	turn.Own, err = json.Marshal(own)
	return turn, err
}

func (a *attempt) responseItems() (responses.ResponseInputParam, error) {
	var items responses.ResponseInputParam
	for _, m := range a.Messages {
		if m.Own != nil {
			var own []json.RawMessage
			if err := json.Unmarshal(m.Own, &own); err != nil {
				return nil, err
			}
			for _, item := range own {
				items = append(items, param.Override[responses.ResponseInputItemUnionParam](item))
			}
			continue
		}
		text := m.Text
		for _, r := range m.Results {
			if r.Toolset == "" {
				items = append(items, functionOutput(r))
				continue
			}
			item, err := computerOutput(r)
			if err != nil {
				return nil, err
			}
			items, text = append(items, item), r.Text+"\n"+text // a computer call's answer has no room for text
		}
		if text != "" {
			items = append(items, responses.ResponseInputItemParamOfMessage(text, responses.EasyInputMessageRoleUser))
		}
	}
	return items, nil
}

func functionOutput(r model.Result) responses.ResponseInputItemUnionParam {
	output := &responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(r.ID)}
	if r.Image == nil {
		output.Output.OfString = openai.String(r.Text)
	} else {
		output.Output.OfResponseFunctionCallOutputItemArray = responses.ResponseFunctionCallOutputItemListParam{
			{OfInputText: &responses.ResponseInputTextContentParam{Text: r.Text}},
			{OfInputImage: &responses.ResponseInputImageContentParam{ImageURL: openai.String(dataURL(r.Image))}},
		}
	}
	return responses.ResponseInputItemUnionParam{OfFunctionCallOutput: output}
}

func computerOutput(r model.Result) (responses.ResponseInputItemUnionParam, error) {
	output := &responses.ResponseInputItemComputerCallOutputParam{CallID: r.ID}
	output.Output.ImageURL = openai.String(blank)
	if r.Image != nil {
		output.Output.ImageURL = openai.String(dataURL(r.Image))
	}
	var err error
	if r.Acknowledged != nil {
		err = json.Unmarshal(r.Acknowledged, &output.AcknowledgedSafetyChecks)
	}
	return responses.ResponseInputItemUnionParam{OfComputerCallOutput: output}, err
}
