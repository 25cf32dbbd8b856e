package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const (
	scriptPatience = 5000 // ms of a script's own running, after which it is stopped
	maxResult      = 16_000
	scriptGroup    = "evaluate"
)

// Evaluate runs a script in the page's own world, and returns its value as
// JSON. The script is an expression, statements, or a function, which is
// called with n's element.
func (b *Browser) Evaluate(ctx context.Context, script string, n *screen.Node) (string, error) {
	it, err := b.itemOf(n)
	if err == nil {
		err = b.learnSecrets(ctx, it.doc)
	}
	if err != nil {
		return "", b.explain(err, n)
	}
	act := b.begin("evaluate", it.doc)
	b.update(func() { act.effect = true }) // a script that only reads is not waited on
	defer devtools.Start(it.doc.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: scriptGroup})
	value, err := b.run(ctx, strings.TrimSpace(script), it)
	if errors.Is(err, errInterrupted) && locked(b, func() bool { return b.blocked(it.doc) }) {
		return "none: the script opened a dialog or left the page.", nil
	}
	if err != nil {
		_ = b.end(ctx, act) // the first error is the one to report
		if errors.Is(err, errInterrupted) {
			err = tool.Fail("script_failed", "the script was stopped after %d s, or its value cannot be given as JSON.", scriptPatience/1000)
		}
		return "", b.explain(err, n)
	}
	_ = b.learnSecrets(ctx, it.doc) // those from before it ran are known
	if value = b.mask(value); len(value) > maxResult {
		value = strings.ToValidUTF8(value[:maxResult], "") + fmt.Sprintf("… (%d bytes in all: return less)", len(value))
	}
	return value, nil
}

// learnSecrets reads the password fields that the tree leaves out, so that they are masked too.
func (b *Browser) learnSecrets(ctx context.Context, doc *document) error {
	_, err := pose(b, doc, func(values *map[int]string) { doc.tree.Learn(*values) }, "hiddenSecrets").wait(ctx, b)
	return err
}

func (b *Browser) run(ctx context.Context, script string, it item) (string, error) {
	doc := it.doc
	world := locked(b, func() runtime.ExecutionContextDescription { return doc.frame.world })
	evaluate := func(source string) (runtime.EvaluateResult, error) {
		return reply(ctx, b, doc, devtools.Start(doc.session, runtime.Evaluate, runtime.EvaluateParams{
			Expression: source, UniqueContextID: world.UniqueID, ObjectGroup: scriptGroup,
			ReplMode: new(true), AwaitPromise: new(true), Timeout: scriptPatience, Silent: new(true),
		}))
	}
	if strings.HasSuffix(script, "}") && (script[0] == '{' || strings.HasPrefix(strings.TrimPrefix(script, "async "), "function")) {
		script = "(" + script + ")"
	}
	result, err := evaluate(script)
	if err == nil && strings.HasPrefix(describeException(result.ExceptionDetails), "SyntaxError: Illegal return") {
		result, err = evaluate("(async (element) => {" + script + "\n})")
	}
	value, err := b.outcome(result.Result, result.ExceptionDetails, err)
	if err != nil {
		return "", err
	}
	call := func(function string, byValue bool, args ...*runtime.CallArgument) (*runtime.RemoteObject, error) {
		r, err := reply(ctx, b, doc, devtools.Start(doc.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
			ObjectID: value.ObjectID, FunctionDeclaration: function, Arguments: args, ObjectGroup: scriptGroup,
			AwaitPromise: new(true), ReturnByValue: &byValue, Silent: new(true),
		}))
		return b.outcome(r.Result, r.ExceptionDetails, err)
	}
	if value.Type == "function" {
		element, err := b.argument(ctx, it, world.ID)
		if err == nil {
			value, err = call("function (element) { return this(element) }", false, element)
		}
		if err != nil {
			return "", err
		}
	}
	switch {
	case value.Subtype == "node" || value.Subtype == "date" || value.Subtype == "error" || value.Subtype == "regexp":
	case value.Type == "object" && value.ObjectID != "":
		if value, err = call("function () { return this }", true); err != nil {
			return "", err
		}
	}
	if len(value.Value) > 0 && value.Type == "string" {
		return strconv.QuoteToGraphic(b.mask(stringOf(value))), nil
	}
	if len(value.Value) > 0 {
		return readable(value.Value), nil
	}
	if value.Description != "" && value.UnserializableValue == "" {
		return strconv.QuoteToGraphic(b.mask(value.Description)), nil
	}
	return cmp.Or(string(value.UnserializableValue), string(value.Type)), nil
}

// readable returns JSON without the escapes that the browser gives all but ASCII.
func readable(value []byte) string {
	var decoded any
	if json.Unmarshal(value, &decoded) != nil {
		return string(value)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(decoded) != nil {
		return string(value)
	}
	return strings.TrimSpace(out.String())
}

func (b *Browser) outcome(value *runtime.RemoteObject, thrown *runtime.ExceptionDetails, err error) (*runtime.RemoteObject, error) {
	if err == nil && (thrown != nil || value == nil) {
		err = tool.Fail("script_failed", "the script threw %s.", locked(b, func() string { return b.quoted(describeException(thrown)) }))
	}
	return value, err
}

// argument returns an item's element in the page's own world, or undefined.
func (b *Browser) argument(ctx context.Context, it item, world runtime.ExecutionContextID) (*runtime.CallArgument, error) {
	if it.id == 0 {
		return &runtime.CallArgument{}, nil
	}
	id, err := b.backendNode(ctx, it, "element")
	if err != nil {
		return nil, err
	}
	element, err := reply(ctx, b, it.doc, devtools.Start(it.doc.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: id, ExecutionContextID: world, ObjectGroup: scriptGroup}))
	if err != nil || element.Object == nil {
		return nil, cmp.Or(err, errInterrupted)
	}
	return &runtime.CallArgument{ObjectID: element.Object.ObjectID}, nil
}
