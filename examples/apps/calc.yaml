# belay run examples/apps/calc.yaml --var folder=$HOME/orders
# The file has a line of headings, and figures in B2 and B3.
name: Add a total to a CSV file
vars: {folder: null, file: order.csv}
grants: {apps: [libreoffice-calc], write: ["${folder}"]}
steps:
  - open: libreoffice-calc
    file: ${folder}/${file}
  - click: button "OK"
    expect: {title: LibreOffice Calc}
  - type: cell "A4"
    text: total
  - type: cell "B4"
    text: =SUM(B2:B3)
  - press: Control+s
    expect: {text: Use Text CSV Format}
  - click: button "Use Text CSV Format"
    expect: {gone: Use Text CSV Format}
