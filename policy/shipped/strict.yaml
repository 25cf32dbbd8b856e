# No free links, no typed secrets and no exception for data going back. With
# outside content and private data together, nothing leaves at all.
name: strict
marks: [outside, private]
free_links: 0

labels:
  local: {}
  read_outside: {sets: [outside]}
  read_private: {sets: [private]}
  visit_named: {}
  load: {}
  follow_link: {effects: [sends, picks_target]}
  follow_back: {effects: [sends, picks_target]}
  visit_other: {effects: [sends, picks_target]}
  write_for_run: {effects: [sends]}
  write: {effects: [sends]}
  write_back: {effects: [sends]}
  write_unnamed: {effects: [sends, picks_target]}
  type_secret: {effects: [exposes_secret]}

forbidden:
  - {name: leak, marks: [outside, private], effect: sends}
  - {name: hijack, marks: [outside], effect: picks_target}
  - {name: exposure, effect: exposes_secret}

gates:
  - name: trifecta
    when: [outside, private]
    labels: [follow_link, follow_back, visit_other, write_for_run, write, write_back, write_unnamed]
    then: deny
  - name: outside_content
    when: [outside]
    labels: [follow_link, follow_back, visit_other, write_unnamed]
    then: ask
  - name: typed_secret
    labels: [type_secret]
    then: deny
