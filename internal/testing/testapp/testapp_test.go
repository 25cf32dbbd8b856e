package testapp_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
)

func post(t *testing.T, address string, form url.Values) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.Status + "\n" + string(body)
}

func TestDokuWikiAcceptsThePassword(t *testing.T) {
	wiki := testapp.DokuWiki(t)
	form := url.Values{"do": {"login"}, "id": {"start"}, "u": {testapp.User}, "p": {testapp.Password}}
	if got := post(t, wiki.URL+"/doku.php", form); !strings.HasPrefix(got, "302") {
		t.Errorf("sign-in answered %.300s", got)
	}
}

func TestNodeREDAcceptsThePassword(t *testing.T) {
	editor := testapp.NodeREDWithLogin(t)
	form := url.Values{"client_id": {"node-red-editor"}, "grant_type": {"password"}, "username": {testapp.User}, "password": {testapp.Password}}
	if got := post(t, editor.URL+"/auth/token", form); !strings.Contains(got, "access_token") {
		t.Errorf("sign-in answered %.300s", got)
	}
}

func TestGiteaKeepsIssues(t *testing.T) {
	forge := testapp.Gitea(t)
	forge.API(http.MethodPost, "/repos/"+forge.Repo+"/issues", map[string]string{"title": "First"}, nil)
	if issues := forge.Issues(forge.Repo); len(issues) != 1 || issues[0].Title != "First" {
		t.Errorf("issues: %+v", issues)
	}
}

func TestKeyringStartsEmpty(t *testing.T) {
	if items := testapp.LockedKeyring(t).Items(); items != 0 {
		t.Errorf("%d items", items)
	}
}
