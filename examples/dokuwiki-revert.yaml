# Signs in to DokuWiki, saves a page twice, uploads a file and restores the first text:
#
#   belay secret set wiki --site http://127.0.0.1:8080
#   belay run examples/dokuwiki-revert.yaml --var site=127.0.0.1:8080 --var user=alice \
#     --var folder=$PWD --var file=route.pdf
name: Edit, upload and revert
vars:
  site:
  user:
  folder:
  file:
  page: trip
grants:
  sites:
    - ${site}
  secrets:
    - wiki
  read:
    - ${folder}
  allow:
    - POST ${site}/doku.php
    - GET ${site}/doku.php # DokuWiki reverts by a link with a token
    - POST ${site}/lib/exe/ajax.php
    - upload ${site}
steps:
  - open: http://${site}/doku.php?id=${page|url}&do=login
  - type: textbox "Username"
    text: ${user}
  - type: textbox "Password"
    secret: wiki
    submit: true
    expect:
      text: Logged in as
  - click: link "this page"
  - type: textbox "wikitext"
    text: Meet at nine
  - click: button "Save"
    expect:
      text: Meet at nine
  - click: link "Media Manager"
  - click: link "Upload"
  - upload: button "Choose Files"
    paths:
      - ${folder}/${file}
  - click: button "Upload"
    expect:
      gone: Overwrite existing files
  - open: http://${site}/doku.php?id=${page|url}&do=edit
  - type: textbox "wikitext"
    text: The trip is off
  - click: button "Save"
    expect:
      text: The trip is off
  - click: link "Old revisions"
  # The first link of this name is in the trace, and the second is the current revision.
  - click: 'link "${page}" #3'
    expect:
      text: This is an old revision
  - click: link "Restore"
  - dialog:
      accept: true
expect:
  text: Meet at nine
  gone: This is an old revision
