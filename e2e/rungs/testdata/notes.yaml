name: pad
vars: {url: null}
url: ${url}
health: /health
contract: {data: Notes., side_effects: Adds a note., reversibility: It can be deleted.}
capabilities:
  note.list:
    description: List the notes.
    risk: R0
    routes:
      - http: {path: /notes}
  note.add:
    description: Add a note.
    risk: R3
    input: {text: {required: true}}
    routes:
      - command: [/usr/bin/curl, -fsS, --data-raw, "text=${text}", "${url}/notes"]
        writes: POST /notes
      - http: {method: POST, path: /notes, form: {text: "${text}"}, idempotency_header: Idempotency-Key}
    readback: {capability: note.list, match: {text: "${text}"}, id: id}
  note.stray:
    description: Declares one write and sends another.
    risk: R3
    routes:
      - command: [/usr/bin/curl, -fsS, --data-raw, text=stray, "${url}/notes"]
        writes: POST /drafts
  note.quiet:
    description: Exits 0 although its request is refused.
    risk: R3
    routes:
      - command: [/usr/bin/curl, -sS, --data-raw, text=quiet, "${url}/notes"]
        writes: POST /drafts
