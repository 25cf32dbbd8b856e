# belay run examples/apps/mousepad.yaml --var folder=$HOME/notes
name: Write a note and save it under a new name
vars: {folder: null, file: greeting.txt, text: "Grüße aus 東京"}
grants: {apps: [mousepad], write: ["${folder}"]}
steps:
  - open: mousepad
  - type: textbox
    text: ${text}
  - select: menubar
    values: [File, Save As]
    expect: {text: "Name:"}
  - type: textbox "Name:"
    text: ${folder}/${file}
  - click: button "Save"
    expect: {title: "${file}"}
expect: {title: "${file}"}
