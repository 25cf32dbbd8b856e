package testapp_test

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
)

var served = flag.String("serve", "", "serve this application until interrupted: wordpress, phpmyadmin, jupyterlab or code-server")

// TestServe is for trying Belay by hand:
//
//	go test ./internal/testing/testapp -run Serve -v -timeout 0 -serve wordpress
func TestServe(t *testing.T) {
	var url, dir string
	switch *served {
	case "":
		t.Skip("it runs only with -serve")
	case "wordpress", "phpmyadmin":
		site := map[string]func(testing.TB) *testapp.Site{"wordpress": testapp.WordPress, "phpmyadmin": testapp.PHPMyAdmin}[*served](t)
		url, dir = site.URL, site.Dir
	case "jupyterlab", "code-server":
		bench := map[string]func(testing.TB) *testapp.Workbench{"jupyterlab": testapp.JupyterLab, "code-server": testapp.CodeServer}[*served](t)
		url, dir = bench.URL, bench.Dir
	default:
		t.Fatalf("%q is not one of the applications that -serve takes", *served)
	}
	fmt.Printf("url %s\nfolder %s\nuser %s\npassword %s\n", url, dir, testapp.User, testapp.Password)
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}
