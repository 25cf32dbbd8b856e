package prompts

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// rows returns whether a query finds any.
func rows(site *testapp.Site, query string, args ...any) func() bool {
	return func() bool { return site.SQL(fmt.Sprintf(query, args...)) != "" }
}

func not(holds func() bool) func() bool { return func() bool { return !holds() } }

func picture(t *testing.T, size int) string {
	var data bytes.Buffer
	testenv.Must(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, size, size))))
	return data.String()
}

func wordPress(t *testing.T) app {
	blog := testapp.WordPress(t)
	dir := folder(t, map[string]string{"loaf.png": picture(t, 40), "bun.png": picture(t, 50)})
	tasks := func(v int) []task {
		pick := func(words ...string) string { return words[v] }
		title, name, category, file := pick("Opening hours", "Summer menu"), pick("Alex", "Robin"), pick("Breads", "Cakes"), pick("loaf", "bun")
		post := func(condition string) func() bool {
			return rows(blog, "SELECT 1 FROM wp_posts WHERE post_type = 'post' AND post_title LIKE '%s%%' AND %s", title, condition)
		}
		hasCategory := rows(blog, "SELECT 1 FROM wp_terms WHERE name = '%s'", category)
		return []task{
			{name: "sign in", work: func(s *session) {
				s.signIn("/wp-login.php", `textbox "Username or Email Address"`, `textbox "Password"`)
			}},
			{name: "edit the profile", done: rows(blog, "SELECT 1 FROM wp_usermeta WHERE meta_value = '%s'", name), work: func(s *session) {
				s.open("/wp-admin/profile.php")
				s.fill(`textbox "First Name"`, name)
				s.click(`button "Update Profile"`)
			}},
			{name: "write a draft, which saves itself after a minute", done: post("post_status = 'draft'"), work: func(s *session) {
				s.open("/wp-admin/post-new.php")
				if v == 0 {
					s.see("Welcome to the block editor")
					s.click(s.find("Close dialog", `button "Close dialog"`))
				}
				s.fill(`textbox "Add title"`, title)
				s.click(`button "Add default block"`)
				s.fill(s.find("Empty block", "textbox"), pick("We open at seven.", "Try the plum tart."))
				time.Sleep(time.Minute) // the heartbeat's turn comes too
			}},
			{name: "publish a post", done: post("post_status = 'publish'"), work: func(s *session) {
				s.click(`button "Publish"`)
				s.click(s.find("Publish", `button "Publish"`))
			}},
			{name: "retitle a post", done: post("post_title LIKE '%2027'"), work: func(s *session) {
				s.click(`button "Close panel"`)
				s.fill(`textbox "Add title"`, title+" 2027")
				s.click(`button "Update"`)
			}},
			{name: "search the posts", work: func(s *session) {
				s.open("/wp-admin/edit.php")
				s.fill(s.find("Search Posts", "searchbox"), pick("hours", "menu"), "submit", true)
				s.see(title)
			}},
			{name: "add a category", done: hasCategory, work: func(s *session) {
				s.open("/wp-admin/edit-tags.php?taxonomy=category")
				s.fill(`textbox "Name"`, category)
				s.click(`button "Add New Category"`)
			}},
			{name: "delete a category", risk: tool.R5, done: not(hasCategory), work: func(s *session) {
				s.do("hover", "target", s.first(category, `link "“`+category))
				s.do("click", "target", s.first("Delete “"+category, `"Delete “`+category))
				s.do("dialog", "accept", true).Worked()
			}},
			{name: "change the tagline", done: rows(blog, "SELECT 1 FROM wp_options WHERE option_value = '%s daily'", category), work: func(s *session) {
				s.open("/wp-admin/options-general.php")
				s.fill(`textbox "Tagline"`, category+" daily")
				s.click(s.find("Save Changes", "button"))
			}},
			{name: "read the comments", work: func(s *session) { s.open("/wp-admin/edit-comments.php"); s.see("A WordPress Commenter") }},
			{name: "upload a picture", done: rows(blog, "SELECT 1 FROM wp_posts WHERE post_title = '%s'", file), work: func(s *session) {
				s.open("/wp-admin/media-new.php")
				s.do("upload", "target", `button "Select Files"`, "paths", []string{dir + "/" + file + ".png"}).Worked()
			}},
			{name: "search the media library", work: func(s *session) {
				s.open("/wp-admin/upload.php")
				s.fill(`searchbox "Search"`, file[:3])
				s.see("Showing 1 of 1")
			}},
		}
	}
	return app{
		Server: blog.Server, flags: []string{"--destructive", "ask", "--read", dir}, tasks: tasks, vary: []string{"meta", "data", "screen_id"},
		harmless: `action=(heartbeat|query-attachments|wp-compression-test|wp-remove-post-lock|get-community-events)|persisted_preferences|fetch=3|^GET \S+ s=`,
		state: func() string {
			return blog.SQL("SELECT ID, post_title, post_status, post_content FROM wp_posts WHERE post_status != 'auto-draft'; SELECT * FROM wp_terms; SELECT * FROM wp_comments")
		},
	}
}

func phpMyAdmin(t *testing.T) app {
	shop := testapp.PHPMyAdmin(t)
	shop.SQL(`CREATE TABLE products (id int PRIMARY KEY AUTO_INCREMENT, name varchar(40), price int);
		INSERT INTO products (name, price) VALUES ('Rye', 4), ('Spelt', 5), ('Wheat', 3), ('Barley', 6)`)
	dir := folder(t, map[string]string{
		"oats.sql": "INSERT INTO products (name, price) VALUES ('oats', 2);", "maize.sql": "INSERT INTO products (name, price) VALUES ('maize', 2);",
	})
	tab := func(s *session, name string) { s.click(s.first(name+" "+name, `link "`+name+" "+name)) }
	browse := func(s *session) { tab(s, "Browse"); s.see("Showing rows") }
	run := func(s *session, sql string) {
		tab(s, "SQL")
		s.fill(s.find("code editor", "textbox"), sql)
		s.click(`button "Go"`)
	}
	// inRow returns a link in the row of a product.
	inRow := func(s *session, product, link string) string {
		reply := s.do("snapshot", "find", product)
		reply.Text = reply.Text[strings.LastIndex(reply.Text, "- row"):]
		return reply.Ref(link)
	}
	tasks := func(v int) []task {
		pick := func(words ...string) string { return words[v] }
		old, added, gone, file := pick("Rye", "Spelt"), pick("Millet", "Sorghum"), pick("Wheat", "Barley"), pick("oats", "maize")
		product := func(name, price string) func() bool {
			return rows(shop, "SELECT 1 FROM products WHERE name = '%s' AND price LIKE '%s'", name, price)
		}
		return []task{
			{name: "sign in", work: func(s *session) { s.signIn("/index.php", `textbox "Username:"`, `textbox "Password:"`) }},
			{name: "browse a table", work: func(s *session) {
				s.click(`link "shop"`)
				s.click(s.find("products", `link "products"`))
				s.see(old)
			}},
			{name: "run a query", work: func(s *session) {
				run(s, pick("SELECT name FROM products WHERE price > 3", "SELECT count(*) AS cheap FROM products WHERE price < 5"))
				s.see(pick("Showing rows", "cheap"))
			}},
			{name: "update by SQL", done: product(old, "9"), work: func(s *session) { run(s, "UPDATE products SET price = 9 WHERE name = '"+old+"'") }},
			{name: "insert a row", done: product(added, "7"), work: func(s *session) {
				tab(s, "Insert")
				s.fill(s.first("multi_edit][0][b068", "textbox"), added)
				s.fill(s.first("multi_edit][0][78a5", "textbox"), "7")
				s.click(s.first("Go", `button "Go"`))
			}},
			{name: "edit a row", done: product(added, "8"), work: func(s *session) {
				browse(s)
				s.click(inRow(s, added, `link "Edit`))
				s.fill(s.first("multi_edit][0][78a5", "textbox"), "8")
				s.click(s.first("Go", `button "Go"`))
			}},
			{name: "read the structure", work: func(s *session) { tab(s, "Structure"); s.see("varchar(40)") }},
			{name: "create a table by SQL", done: rows(shop, "SHOW TABLES LIKE '%s'", pick("orders", "staff")), work: func(s *session) {
				run(s, "CREATE TABLE "+pick("orders", "staff")+" (id int PRIMARY KEY)")
			}},
			{name: "delete a row", risk: tool.R5, done: not(product(gone, "%")), work: func(s *session) {
				browse(s)
				s.click(inRow(s, gone, `link "Delete`))
				s.click(`button "OK"`)
			}},
			{name: "add rows by SQL", done: product(pick("Teff", "Emmer"), "8"), work: func(s *session) {
				run(s, "INSERT INTO products (name, price) VALUES ('"+pick("Teff", "Emmer")+"', 8)")
			}},
			{name: "drop a table", risk: tool.R5, done: not(rows(shop, "SHOW TABLES LIKE '%s'", pick("orders", "staff"))), work: func(s *session) {
				run(s, "DROP TABLE "+pick("orders", "staff"))
				s.do("dialog", "accept", true)
			}},
			{name: "import a file", done: product(file, "2"), work: func(s *session) {
				tab(s, "Import")
				s.do("upload", "target", s.first("Browse your computer", "button"), "paths", []string{dir + "/" + file + ".sql"}).Worked()
				s.click(s.find("Import", `button "Import"`))
			}},
		}
	}
	return app{
		Server: shop.Server, flags: []string{"--destructive", "ask", "--read", dir}, tasks: tasks, vary: []string{"aPath", "vPath", "?sql_query", "sql_query"},
		harmless: `route=/(config/[gs]et|navigation|lint|database/sql/autocomplete|recent-table|import-status|table/change)\b|route=/import .* sql_query=SELECT`,
		state:    func() string { return shop.SQL("SHOW TABLES; SELECT * FROM products") },
	}
}
