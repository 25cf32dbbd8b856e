# Sets the text of a page in a DokuWiki that anyone may edit:
#
#   belay run examples/dokuwiki-edit.yaml --var site=127.0.0.1:8080 --var text='Meet at 9'
name: Edit a wiki page
vars:
  site:
  page: playground
  text:
grants:
  sites:
    - ${site}
  allow:
    - POST ${site}/doku.php
steps:
  - open: http://${site}/doku.php?id=${page|url}&do=edit
  - type: textbox "wikitext"
    text: ${text}
  - click: button "Save"
    expect:
      gone: Edit summary
expect:
  text: ${text}
