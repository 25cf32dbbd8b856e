# belay run examples/apps/featherpad.yaml --var folder=$HOME/notes
name: Replace a word throughout a file
vars: {folder: null, file: route.txt, old: rope, new: cord}
grants: {apps: [featherpad], write: ["${folder}"]}
steps:
  - open: featherpad
    file: ${folder}/${file}
  - select: menubar
    values: [Search, Replace]
  - type: textbox "Find:"
    text: ${old}
  - type: textbox "Replace with:"
    text: ${new}
  - click: button "Replace all"
    expect: {title: "*"}
  - click: button "Save"
expect: {title: "${file}"}
