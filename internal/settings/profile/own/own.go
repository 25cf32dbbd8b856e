// Package own takes one site's login from the person's own browser.
//
// It runs in the person's command, never in the host, so no agent can reach it.
// It reads copies of the browser's files: the browser may be running, and nothing
// of its is opened for writing or locked.
package own

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the browsers' databases

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/settings/profile"
	"github.com/belay-host/belay/tool"
)

// kind is one make of browser.
type kind struct {
	// roots hold its profiles: under the home folder if they start with ~, else under that of settings.
	roots   []string
	cookies []string // the database, within a profile
	read    func(r *reading, ctx context.Context) error
}

var kinds = map[string]kind{
	"chrome": {
		[]string{"google-chrome", "Google/Chrome", "../Local/Google/Chrome/User Data", "~/.var/app/com.google.Chrome/config/google-chrome"},
		[]string{"Network/Cookies", "Cookies"}, (*reading).chromium,
	},
	"chromium": {
		[]string{"chromium", "../Local/Chromium/User Data", "~/snap/chromium/common/chromium", "~/.var/app/org.chromium.Chromium/config/chromium"},
		[]string{"Network/Cookies", "Cookies"}, (*reading).chromium,
	},
	"firefox": {
		[]string{
			"~/.mozilla/firefox", "~/.mozilla/firefox-esr", "mozilla/firefox", "mozilla/firefox-esr", "Firefox/Profiles", "Mozilla/Firefox/Profiles",
			"~/snap/firefox/common/.mozilla/firefox", "~/.var/app/org.mozilla.firefox/.mozilla/firefox", "~/.var/app/org.mozilla.firefox/config/mozilla/firefox",
		},
		[]string{"cookies.sqlite"}, (*reading).firefox,
	},
}

// Login is what was taken from a browser.
type Login struct {
	browser.State
	Folder    string // of the browser's profile
	IndexedDB bool   // the site has some there, which is not taken
}

// reading is one look at a browser's profile.
type reading struct {
	Login
	browser, cookies string
	domains          profile.Domains
	scratch          string // for copies
}

// Read returns what a browser holds for the domains. which is the name or path of
// one of its profiles, or "" for the one that was used last.
func Read(ctx context.Context, name, which string, domains profile.Domains) (Login, error) {
	r := &reading{browser: strings.ToLower(name), domains: domains}
	k, known := kinds[r.browser]
	if !known {
		return Login{}, tool.Fail("bad_browser", "Belay cannot read %.40q. Use --from chrome, chromium or firefox, or export a cookies.txt.", name)
	}
	others, err := r.find(k, which)
	if err != nil {
		return Login{}, err
	}
	if r.scratch, err = os.MkdirTemp("", "belay-import"); err != nil {
		return Login{}, err
	}
	defer func() { _ = os.RemoveAll(r.scratch) }()
	if err := k.read(r, ctx); tool.Reason(err) != "" {
		return Login{}, err
	} else if err != nil {
		return Login{}, tool.Fail("profile_unreadable", "the profile in %s cannot be read (%v). Close %s and try again, or export a cookies.txt.", r.Folder, err, r.browser)
	}
	if r.State = domains.Filter(r.State, time.Now()); len(r.Cookies)+len(r.Origins) == 0 {
		advice := "Sign in there first, and close " + r.browser + " if you just did: it saves a new login only after a while."
		if len(others) > 0 {
			advice += " Or choose another with --browser-profile: " + strings.Join(others, ", ") + "."
		}
		return Login{}, tool.Fail("nothing_to_keep", "the profile in %s has no login for %s. %s", r.Folder, domains, advice)
	}
	return r.Login, nil
}

// find chooses the profile, and returns the names of the others.
func (r *reading) find(k kind, which string) (others []string, err error) {
	home, _ := os.UserHomeDir()       // without these two,
	settings, _ := os.UserConfigDir() // nothing is found
	var folders []string
	if filepath.Base(which) != which && which != "" {
		folders = append(folders, which)
	}
	for _, root := range k.roots {
		rest, atHome := strings.CutPrefix(root, "~/")
		root = filepath.Join(map[bool]string{true: home, false: settings}[atHome], rest)
		entries, err := os.ReadDir(root)
		if errors.Is(err, fs.ErrPermission) {
			return nil, tool.Fail("profile_unreadable", "%v. Run this as the user whose browser it is.", err)
		}
		for _, e := range entries {
			folders = append(folders, filepath.Join(root, e.Name()))
		}
	}
	var newest time.Time
	for _, folder := range folders {
		i := slices.IndexFunc(k.cookies, func(name string) bool { return !modified(filepath.Join(folder, name)).IsZero() })
		if i < 0 {
			continue
		}
		cookies := filepath.Join(folder, k.cookies[i])
		others = append(others, filepath.Base(folder))
		used := slices.MaxFunc([]time.Time{modified(cookies), modified(cookies + "-wal")}, time.Time.Compare)
		if (which == "" || which == folder || which == filepath.Base(folder)) && used.After(newest) {
			r.Folder, r.cookies, newest = folder, cookies, used
		}
	}
	switch {
	case r.Folder != "":
		return slices.DeleteFunc(others, func(name string) bool { return name == filepath.Base(r.Folder) }), nil
	case len(others) > 0:
		return nil, tool.Fail("no_browser_profile", "%s has no profile %.200q. It has: %s.", r.browser, which, strings.Join(others, ", "))
	}
	return nil, tool.Fail("no_browser_profile", "no profile of %s was found. Give its folder with --browser-profile.", r.browser)
}

func modified(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// open opens a copy of a database, with whatever is still in its log.
func (r *reading) open(path string) (*sql.DB, error) {
	dir, err := os.MkdirTemp(r.scratch, "db")
	if err != nil {
		return nil, err
	}
	for _, suffix := range []string{"", "-wal", "-journal"} {
		if err := copyFile(path+suffix, filepath.Join(dir, "db"+suffix)); err != nil && (suffix == "" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
	}
	return sql.Open("sqlite", filepath.Join(dir, "db"))
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// each scans every row of a query into columns, and then calls use.
func each(ctx context.Context, db *sql.DB, query string, use func() error, columns ...any) error {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := use(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// store adds an item of an origin's local storage.
func (r *reading) store(origin string, item browser.Item) {
	if len(r.Origins) == 0 || r.Origins[len(r.Origins)-1].Origin != origin {
		r.Origins = append(r.Origins, browser.Origin{Origin: origin})
	}
	last := &r.Origins[len(r.Origins)-1]
	last.LocalStorage = append(last.LocalStorage, item)
}
