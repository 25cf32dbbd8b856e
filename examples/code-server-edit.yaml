# Rewrites a file in code-server, saves it, and looks at it from the terminal:
#
#   belay run examples/code-server-edit.yaml --var site=127.0.0.1:8080 --var file=plan.py
#
# code-server does everything over one WebSocket, so this task has full control of it.
name: Edit and save a file
vars:
  site:
  file:
grants:
  sites:
    - ${site}
  allow:
    - WEBSOCKET ${site}/*
steps:
  - open: http://${site}/
  - wait: ${file}
    timeout: 40
  - click: treeitem "${file}"
  - wait: Ln 1
    timeout: 40
  - type: textbox "${file}"
    text: |
      def bake(loaves):
          if loaves["rye"]:
              return (1,
                2)
  - press: Control+s
    unchecked: true # it saves by itself too, and then nothing is left to change
  - press: Control+`
  - wait: Terminal 1
    timeout: 40
  - type: textbox "Terminal 1"
    text: echo $(wc -l < ${file}) lines on disk
    submit: true
    unchecked: true # a shell that is still starting prints late, and the next step waits for it
  - wait: 4 lines on disk
    timeout: 40
expect:
  text: 4 lines on disk
