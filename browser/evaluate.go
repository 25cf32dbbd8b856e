package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/cdp"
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
	it, err := b.tabs.itemOf(n)
	if err == nil {
		err = it.doc.learnSecrets(ctx)
	}
	if err != nil {
		return "", b.tabs.explain(err, n)
	}
	act := b.tabs.begin("evaluate", it.doc)
	defer devtools.Start(it.doc.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: scriptGroup})
	value, err := it.run(ctx, strings.TrimSpace(script))
	if errors.Is(err, errInterrupted) && locked(b.tabs, it.doc.blocked) {
		return "none: the script opened a dialog or left the page.", nil
	}
	if err != nil {
		_ = act.end(ctx) // the first error is the one to report
		if errors.Is(err, errInterrupted) {
			err = tool.Fail("script_failed", "the script was stopped after %d s, or its value cannot be given as JSON.", scriptPatience/1000)
		}
		return "", b.tabs.explain(err, n)
	}
	_ = it.doc.learnSecrets(ctx) // those from before it ran are known
	if value = b.tabs.mask(value); len(value) > maxResult {
		value = strings.ToValidUTF8(value[:maxResult], "") + fmt.Sprintf("… (%d bytes in all: return less)", len(value))
	}
	return value, nil
}

// learnSecrets reads the password fields that the tree leaves out, so that they are masked too.
func (doc *document) learnSecrets(ctx context.Context) error {
	_, err := pose(doc, func(values *map[int]string) { doc.tree.Learn(*values) }, "hiddenSecrets").wait(ctx)
	return err
}

func (it item) run(ctx context.Context, script string) (string, error) {
	doc := it.doc
	world := locked(it.doc.tabs, func() runtime.ExecutionContextDescription { return doc.frame.world })
	doc.tabs.tracer.Script(world.Origin)
	evaluate := func(source string) (runtime.EvaluateResult, error) {
		return command(ctx, doc, runtime.Evaluate, runtime.EvaluateParams{
			Expression: source, UniqueContextID: world.UniqueID, ObjectGroup: scriptGroup,
			ReplMode: new(true), AwaitPromise: new(true), Timeout: scriptPatience, Silent: new(true),
		})
	}
	if strings.HasSuffix(script, "}") && (script[0] == '{' || strings.HasPrefix(strings.TrimPrefix(script, "async "), "function")) {
		script = "(" + script + ")"
	}
	result, err := evaluate(script)
	if err == nil && strings.HasPrefix(describeException(result.ExceptionDetails), "SyntaxError: Illegal return") {
		result, err = evaluate("(async (element) => {" + script + "\n})")
	}
	value, err := doc.outcome(result.Result, result.ExceptionDetails, err)
	if err != nil {
		return "", err
	}
	call := func(function string, byValue bool, args ...*runtime.CallArgument) (*runtime.RemoteObject, error) {
		r, err := command(ctx, doc, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
			ObjectID: value.ObjectID, FunctionDeclaration: function, Arguments: args, ObjectGroup: scriptGroup,
			AwaitPromise: new(true), ReturnByValue: &byValue, Silent: new(true),
		})
		return doc.outcome(r.Result, r.ExceptionDetails, err)
	}
	if value.Type == "function" {
		element, err := it.argument(ctx, world.ID)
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
		return strconv.QuoteToGraphic(it.doc.tabs.mask(stringOf(value))), nil
	}
	if len(value.Value) > 0 {
		_ = value.Value.Format() // it undoes the escapes that the browser gives all but ASCII, if it can
		return string(value.Value), nil
	}
	if value.Description != "" && value.UnserializableValue == "" {
		return strconv.QuoteToGraphic(it.doc.tabs.mask(value.Description)), nil
	}
	return cmp.Or(string(value.UnserializableValue), string(value.Type)), nil
}

func (doc *document) outcome(value *runtime.RemoteObject, thrown *runtime.ExceptionDetails, err error) (*runtime.RemoteObject, error) {
	if err == nil && (thrown != nil || value == nil) {
		err = tool.Fail("script_failed", "the script threw %s.", doc.tabs.quoted(describeException(thrown)))
	}
	return value, err
}

// argument returns an item's element in the page's own world, or undefined.
func (it item) argument(ctx context.Context, world runtime.ExecutionContextID) (*runtime.CallArgument, error) {
	if it.id == 0 {
		return &runtime.CallArgument{}, nil
	}
	id, err := it.backendNode(ctx, "element")
	if err != nil {
		return nil, err
	}
	element, err := it.doc.resolve(ctx, id, world)
	return &runtime.CallArgument{ObjectID: element}, err
}

func (doc *document) resolve(ctx context.Context, id cdp.BackendNodeID, world runtime.ExecutionContextID) (runtime.RemoteObjectID, error) {
	element, err := command(ctx, doc, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: id, ExecutionContextID: world, ObjectGroup: scriptGroup})
	if err != nil || element.Object == nil {
		return "", cmp.Or(err, errInterrupted)
	}
	return element.Object.ObjectID, nil
}
