name: editor
contract: {data: A draft., side_effects: none, reversibility: none}
capabilities:
  editor.draft:
    description: Type a draft and show it.
    risk: R0
    input: {text: {required: true}}
    routes:
      - task:
          grants: &grants {apps: mousepad}
          steps:
            - open: mousepad
            - {type: textbox, text: "${text}"}
            - snapshot:
  editor.lose:
    description: Looks at something that is not there.
    risk: R3
    routes:
      - task:
          grants: *grants
          steps:
            - open: mousepad
            - snapshot: {target: button "Absent"}
  editor.publish:
    description: Works, but sends nothing of what it declares.
    risk: R3
    routes:
      - task:
          grants: *grants
          steps:
            - open: mousepad
        writes: POST notes.example/drafts
