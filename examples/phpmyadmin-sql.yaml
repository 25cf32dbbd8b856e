# Signs in to phpMyAdmin, runs some SQL, and edits a query in place to run it again:
#
#   belay secret set mysql --site db.example
#   belay run examples/phpmyadmin-sql.yaml --var url=https://db.example --var site=db.example \
#     --var user=alice --var database=shop
name: Run and edit SQL
vars:
  site:
  url:
  user:
  database:
grants:
  sites:
    - ${site}
  secrets:
    - mysql
  allow:
    - POST ${site}/*
    - GET ${site}/*
steps:
  - open: ${url}/index.php?db=${database}
  - type: textbox "Username"
    text: ${user}
  - type: textbox "Password"
    secret: mysql
    submit: true
  - click: link "SQL SQL"
    expect:
      text: Run SQL query
  - type: textbox "code editor"
    text: |-
      CREATE TABLE loaf (id INT PRIMARY KEY, name TEXT);
      INSERT INTO loaf VALUES (1, 'rye'), (2, 'spelt');
  - click: button "Go"
    expect:
      text: 2 rows inserted
  - click: 'link "Edit inline" #2'
  - type: textbox "code editor"
    text: UPDATE loaf SET name = 'rye (dark)' WHERE id = 1
  - click: button "Go"
expect:
  text: 1 row affected
