# belay run examples/apps/web-to-app.yaml --var host=127.0.0.1:8080 --var folder=$HOME/notes
name: Copy an invoice's total from a web page into a file
vars: {host: null, folder: null, file: expenses.txt}
grants: {sites: ["${host}"], apps: [mousepad], write: ["${folder}"]}
steps:
  - open: http://${host}/invoice
    keep: {total: "Total: ([0-9.]+)"}
  - open: mousepad
    file: ${folder}/${file}
  - type: textbox
    text: "Invoice total: ${total}"
  - press: Control+s
expect: {text: "Invoice total: ${total}"}
