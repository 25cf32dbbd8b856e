package web_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// An editor's page starts it in #box with the text old, and defines held, which returns its text.
type editor struct {
	name, html string
	packages   []string
}

const monaco = `<script src=/lib/monaco-editor/min/vs/loader.js></script><script>require.config({paths: {vs: '/lib/monaco-editor/min/vs'}})
require(['vs/editor/editor.main'], () => { const e = monaco.editor.create(box, {value: old, language: 'javascript'}); held = () => e.getValue(); %s })</script>`

var codeEditors = []editor{
	{"CodeMirror 5", `<link rel=stylesheet href=/lib/codemirror/lib/codemirror.css><script src=/lib/codemirror/lib/codemirror.js></script>
<script src=/lib/codemirror/mode/javascript/javascript.js></script><script src=/lib/codemirror/addon/edit/closebrackets.js></script>
<script>const e = CodeMirror(box, {value: old, autoCloseBrackets: true, lineNumbers: true}); held = () => e.getValue()</script>`, []string{"codemirror@5.65.21"}},
	{"CodeMirror 6", `<style>.cm-editor { height: 300px }</style><script type=module>import {EditorView, basicSetup} from 'codemirror'
const e = new EditorView({doc: old, extensions: basicSetup, parent: box}); held = () => e.state.doc.toString()</script>`, []string{"codemirror@6.0.2"}},
	{"Ace", `<script src=/lib/ace-builds/src-min/ace.js></script>
<script>const e = ace.edit(box, {value: old, mode: 'ace/mode/javascript'}); held = () => e.getValue()</script>`, []string{"ace-builds@1.45.2"}},
	{"Monaco", fmt.Sprintf(monaco, ""), []string{"monaco-editor@0.58.0"}},
	{"Monaco as an app bundles it", fmt.Sprintf(monaco, "window.monaco = undefined"), []string{"monaco-editor@0.58.0"}},
}

var richEditors = []editor{
	{"ProseMirror", `<link rel=stylesheet href=/lib/prosemirror-view/style/prosemirror.css><script type=module>
import {EditorView} from 'prosemirror-view'; import {EditorState} from 'prosemirror-state'; import {Schema} from 'prosemirror-model'; import {exampleSetup} from 'prosemirror-example-setup'
const schema = new Schema({nodes: {doc: {content: 'paragraph+'}, paragraph: {content: 'text*', parseDOM: [{tag: 'p'}], toDOM: () => ['p', 0]}, text: {}}})
const doc = schema.node('doc', null, old.split('\n').map(line => schema.node('paragraph', null, schema.text(line))))
const e = new EditorView(box, {state: EditorState.create({doc, plugins: exampleSetup({schema, menuBar: false})})})
held = () => e.state.doc.textBetween(0, e.state.doc.content.size, '\n')</script>`, []string{"prosemirror-example-setup@1.2.3"}},
	{"Quill", `<link rel=stylesheet href=/lib/quill/dist/quill.core.css><script src=/lib/quill/dist/quill.js></script>
<script>const e = new Quill(box); e.setText(old); held = () => e.getText().trimEnd()</script>`, []string{"quill@2.0.3"}},
	{"one that hears of new paragraphs only by keys", `<script>box.contentEditable = true; box.innerHTML = old.replace(/.+/g, '<p>$&</p>').replace('\n', '')
const model = old.split('\n'), caret = () => getSelection().setPosition(box.lastChild, 0); held = () => model.join('\n')
const add = () => { model.push(''); box.appendChild(document.createElement('p')).append(document.createElement('br')); caret() }
box.onkeydown = e => { if (e.key == 'Backspace') box.replaceChildren(), model.length = 0; if (/Backspace|Enter/.test(e.key)) e.preventDefault(), add() }
box.oninput = () => model[model.length - 1] = box.lastChild.textContent</script>`, nil},
	{"TinyMCE", `<script src=/lib/tinymce/tinymce.min.js></script><script>box.innerHTML = old.replace(/.+/g, '<p>$&</p>')
tinymce.init({target: box, license_key: 'gpl', promotion: false}).then(([e]) => held = () => [...e.getBody().children].map(p => p.innerText.trim()).join('\n'))</script>`, []string{"tinymce@8.11.1"}},
}

// The shell behind it echoes a moment later, answers a line with its length, and keeps changing its name.
const xterm = `<link rel=stylesheet href=/lib/@xterm/xterm/css/xterm.css><script src=/lib/@xterm/xterm/lib/xterm.js></script>
<script src=/lib/@xterm/addon-webgl/lib/addon-webgl.js></script><script>const e = new Terminal({cols: 40, rows: 8}); e.open(box); %s
let line = '', deaf = false; e.write('Welcome\r\n$ '); held = () => line
e.onData(data => setTimeout(() => { e.textarea.ariaLabel = 'Terminal, job ' + Math.random() + ', input'; if (data != '\r') return line += data, deaf || e.write(data)
deaf = line == 'mute'; e.write('\r\nlength ' + line.length + '\r\n$ '); line = '' }, line == 'mute' ? 1000 : 30))</script>`

func TestEditors(t *testing.T) {
	var current http.Handler
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := current
		mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	agent := testenv.NewHost(t).Agent("--site", server.Listener.Addr().String())
	run := func(e editor, old string, check func(a *testenv.Agent, box string, holds func(string))) {
		t.Run(e.name, func(t *testing.T) {
			handler := e.serve(t, old)
			mu.Lock()
			current = handler
			mu.Unlock()
			a := agent.In(t)
			a.Do("open", "target", server.URL).Worked()
			first, _, _ := strings.Cut(old, "\n")
			a.Do("wait", "timeout", 50, "expect", map[string]any{"text": first}).Worked()
			check(a, a.Do("snapshot").Ref("textbox"), func(want string) {
				a.Do("evaluate", "script", "held() === "+strconv.Quote(want)+" || held()").Has("true")
			})
		})
	}

	var long strings.Builder
	for n := range 300 {
		fmt.Fprintf(&long, "step(%d)\n", n)
	}
	code := "function f(a) {\n      if (a[0] == \"(\") {\n\treturn 'é\n}\n\n" + long.String() + "g({"
	for _, e := range codeEditors {
		run(e, "first()\n"+long.String()+"last()", func(a *testenv.Agent, box string, holds func(string)) {
			a.Do("click", "target", box)
			a.Do("read", "target", box).Has("first()\n> step(0)", "step(299)\n> last()")
			for _, text := range []string{code, "", "x = ("} {
				a.Do("type", "target", box, "text", text).Among(tool.Verified)
				holds(text)
			}
		})
	}
	for _, e := range richEditors {
		run(e, "First line\nSecond line", func(a *testenv.Agent, box string, holds func(string)) {
			a.Do("snapshot").Has(`First line\nSecond line`)
			for _, text := range []string{"# \"Not\" a *heading* -- <b>\nsecond (line\nthird...", "", "one"} {
				a.Do("type", "target", box, "text", text).Among(tool.Verified)
				holds(text)
			}
		})
	}
	for name, renderer := range map[string]string{"xterm": "", "xterm on WebGL": "e.loadAddon(new WebglAddon.WebglAddon())"} {
		e := editor{name, fmt.Sprintf(xterm, renderer), []string{"@xterm/xterm@6.0.0", "@xterm/addon-webgl@0.19.0"}}
		run(e, "Welcome", func(a *testenv.Agent, box string, holds func(string)) {
			command := "echo 'a line that is longer than the terminal is wide' | (wc"
			a.Do("type", "target", box, "text", command).Among(tool.Verified).Has(command)
			holds(command)
			a.Do("press", "key", "Enter", "expect", map[string]any{"text": "length 60"}).Among(tool.Verified).Has(`+ text "length 60"`).Lacks("Welcome")
			a.Do("type", "target", box, "text", "mute", "submit", true).Worked().Has("length 4")
			a.Do("type", "target", box, "text", "unheard").Among(tool.Unverified)
		})
	}
}

// serve returns the editor's page, with its packages under /lib and in an import map.
func (e editor) serve(t *testing.T, old string) http.Handler {
	mux, imports := http.NewServeMux(), map[string]string{}
	for _, pkg := range e.packages {
		root := filepath.Join(testapp.NPM(t, pkg), "node_modules")
		plain, _ := filepath.Glob(root + "/*/package.json")
		scoped, _ := filepath.Glob(root + "/@*/*/package.json")
		for _, file := range append(plain, scoped...) {
			var about struct{ Name, Module string }
			if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &about) != nil {
				t.Fatalf("read %s: %v", file, err)
			}
			imports[about.Name] = "/lib/" + about.Name + "/" + cmp.Or(about.Module, "src/index.js")
			mux.Handle("/lib/"+about.Name+"/", http.StripPrefix("/lib/", http.FileServer(http.Dir(root))))
		}
	}
	importMap, _ := json.Marshal(map[string]any{"imports": imports})
	mux.HandleFunc("/{$}", answer(http.StatusOK, fmt.Sprintf(`<!doctype html><meta charset=utf-8><script type=importmap>%s</script>
<div id=box style="height:300px"></div><script>var held, old = %q</script>%s`, importMap, old, e.html), "Content-Type", "text/html"))
	return mux
}
