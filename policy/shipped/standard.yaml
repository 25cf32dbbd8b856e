# After outside content, the agent may not choose where data goes. With private
# data as well, nothing leaves but by a decision made for this run.
name: standard
marks: [outside, private]
free_links: 20

labels:
  local: {}
  read_outside: {sets: [outside]}
  read_private: {sets: [private]}
  visit_named: {}
  load: {}
  follow_link: {effects: [sends]}
  follow_back: {}
  visit_other: {effects: [sends, picks_target]}
  write_for_run: {}
  write: {effects: [sends]}
  write_back: {}
  write_unnamed: {effects: [sends, picks_target]}
  type_secret: {}

forbidden:
  - {name: leak, marks: [outside, private], effect: sends}
  - {name: hijack, marks: [outside], effect: picks_target}

gates:
  - name: trifecta
    when: [outside, private]
    labels: [follow_link, visit_other, write, write_unnamed]
    then: ask
  - name: outside_content
    when: [outside]
    labels: [visit_other, write_unnamed]
    then: ask
