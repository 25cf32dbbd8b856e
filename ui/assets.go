package ui

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

//go:embed static all:bundle
var embedded embed.FS

// Icon returns Belay's icon, as SVG.
func Icon() []byte {
	icon, _ := embedded.ReadFile("static/icon.svg") // the compiler embedded it
	return icon
}

// assets serves the page and what it loads. None of it is secret.
func assets(files fs.FS) http.HandlerFunc {
	page := "static/index.html"
	if _, err := fs.Stat(files, "bundle/main.js"); err != nil {
		page = "static/unbuilt.html"
	}
	return func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		switch {
		case r.URL.Path == "/":
			name = page
		case name == "icon.svg":
			name = "static/" + name
		default:
			name = "bundle/" + name
		}
		content, err := fs.ReadFile(files, name)
		if err != nil || mediaTypes[path.Ext(name)] == "" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
		_, _ = w.Write(content)
	}
}

// mediaTypes stands in for the system's table, which may be wrong about scripts.
var mediaTypes = map[string]string{
	".html":  "text/html; charset=utf-8",
	".css":   "text/css; charset=utf-8",
	".js":    "text/javascript; charset=utf-8",
	".svg":   "image/svg+xml",
	".woff2": "font/woff2",
}
