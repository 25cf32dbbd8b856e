# Writes and runs a notebook cell in JupyterLab, saves it, and runs a command in a terminal:
#
#   belay run examples/jupyterlab-notebook.yaml --var site=127.0.0.1:8888
#
# The code runs on JupyterLab's server, outside Belay's sandboxes.
name: Run a cell and a command
vars:
  site:
grants:
  sites:
    - ${site}
  allow:
    - POST ${site}/*
    - PUT ${site}/*
    - PATCH ${site}/*
    - GET ${site}/*
    - WEBSOCKET ${site}/*
steps:
  - open: http://${site}/lab
  - wait: Python 3
    timeout: 40
  - click: 'button "Python 3" #1'
  - wait: Idle
    timeout: 40
  - type: textbox "code editor"
    text: |-
      for n in (6, 7):
          print(f"loaves {n * 7}")
  - press: Shift+Enter
    expect:
      text: loaves 49
  - press: Control+s
  - click: button "Rename and Save"
  - click: button "New Launcher"
  - click: button "Terminal"
    expect:
      text: Terminal 1
  - type: textbox "Terminal input"
    text: echo $((6 * 7)) > count.txt; echo rolls $(cat count.txt)
    submit: true
  - wait: rolls 42
    timeout: 40
expect:
  text: rolls 42
