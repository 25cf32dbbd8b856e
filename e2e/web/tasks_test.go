package web_test

import (
	"net/http"
	"reflect"
	"slices"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// TestExamples runs the task files on the real apps, and checks each result on the server.
func TestExamples(t *testing.T) {
	shared := testenv.NewHost(t)
	shared.Env = append(shared.Env, testapp.Keyring(t).Env)
	folder := shared.Folder("docs", map[string]string{"route.pdf": pdf("North ridge")})

	t.Run("Gitea", func(t *testing.T) {
		h, forge := shared.In(t), testapp.Gitea(t)
		forge.API(http.MethodPost, "/repos/"+forge.Repo+"/labels", map[string]string{"name": "bug", "color": "#ee0701"}, nil)
		h.Pipe(testapp.Password, "secret", "set", "gitea", "--site", forge.URL)
		runExample(t, h, "gitea-issue.yaml", "site="+forge.Host, "url="+forge.URL, "user="+testapp.User, "repo="+forge.Repo, "folder="+folder, "file=route.pdf")

		var labels []struct{ Name string }
		forge.API(http.MethodGet, "/repos/"+forge.Repo+"/issues/1/labels", nil, &labels)
		issues := forge.Issues(forge.Repo)
		if len(issues) != 1 || len(labels) != 1 {
			t.Fatalf("Gitea has the issues %+v, with the labels %v", issues, labels)
		}
		if i := issues[0]; i.Title != "The rope is frayed" || i.State != "closed" || i.Comments != 1 || len(i.Assets) != 1 || i.Assets[0].Name != "route.pdf" {
			t.Errorf("the issue is %+v", i)
		}
	})

	t.Run("DokuWiki", func(t *testing.T) {
		h, wiki := shared.In(t), testapp.DokuWiki(t)
		h.Pipe(testapp.Password, "secret", "set", "wiki", "--site", wiki.URL)
		runExample(t, h, "dokuwiki-revert.yaml", "site="+wiki.Host, "user="+testapp.User, "folder="+folder, "file=route.pdf")

		if page, authors := wiki.Page("trip"), wiki.Authors("trip"); page != "Meet at nine" || !slices.Equal(authors, slices.Repeat([]string{testapp.User}, 3)) {
			t.Errorf("the page reads %q after changes by %q", page, authors)
		}
		if wiki.Media("route.pdf") != pdf("North ridge") {
			t.Errorf("the upload reads %q", wiki.Media("route.pdf"))
		}
	})

	t.Run("Node-RED", func(t *testing.T) {
		editor := testapp.NodeRED(t)
		runExample(t, shared.In(t), "node-red-flow.yaml", "site="+editor.Host)

		nodes := map[any]map[string]any{}
		for _, node := range editor.Flows() {
			nodes[node["type"]] = node
		}
		if len(nodes) != 3 || !reflect.DeepEqual(nodes["inject"]["wires"], []any{[]any{nodes["debug"]["id"]}}) {
			t.Errorf("the deployed flow is %v", editor.Flows())
		}
	})
}

// TestCodeInAFlowEditor opens a node by its caption, and types into Monaco, which
// indents what is typed and closes its brackets.
func TestCodeInAFlowEditor(t *testing.T) {
	const code = "if (msg.payload) {\n  msg.payload *= 2;\n}\nreturn msg;"
	editor := testapp.NodeRED(t)
	a := testenv.NewHost(t).Agent("--site", editor.Host, "--allow", "POST "+editor.Host+"/*")
	a.Do("open", "target", editor.URL, "expect", map[string]any{"text": "inject"}).Worked()
	a.Do("screenshot").Worked()
	a.Do("drag", "target", `generic "function" #2`, "to", "@520,360").Worked()
	a.Do("click", "target", `text "function 1" #1`, "count", 2, "expect", map[string]any{"text": "Edit function node"}).Worked()
	a.Do("type", "target", `textbox "Editor content"`, "text", code).Worked()
	a.Do("click", "target", `button "Done"`).Worked()
	a.Do("click", "target", `link "Deploy"`, "expect", map[string]any{"text": "Successfully deployed"}).Worked()
	if flows := editor.Flows(); !slices.ContainsFunc(flows, func(node map[string]any) bool { return node["func"] == code }) {
		t.Errorf("the deployed flow is %v", flows)
	}
}
