# Signs in to Gitea, files an issue with a label and an attachment, comments and closes it:
#
#   belay secret set gitea --site git.example
#   belay run examples/gitea-issue.yaml --var url=https://git.example --var site=git.example \
#     --var user=alice --var repo=alice/site --var folder=$PWD --var file=notes.txt
name: File and close an issue
vars:
  site:
  url:
  user:
  repo:
  folder:
  file:
  title: The rope is frayed
  label: bug
  comment: Replaced it today
grants:
  sites:
    - ${site}
  secrets:
    - gitea
  read:
    - ${folder}
  allow:
    - POST ${site}/${repo}/issues/*
    - upload ${site}
steps:
  - open: ${url}/user/login?redirect_to=/${repo}/issues/new
  - type: textbox "Username"
    text: ${user}
  - type: textbox "Password"
    secret: gitea
    submit: true
    expect:
      title: New Issue
  - type: textbox "Title"
    text: ${title}
  - click: combobox "Labels"
  - click: link "${label}"
  - upload: button "Drop files or click here to upload."
    paths:
      - ${folder}/${file}
    expect:
      text: Remove file
  - click: button "Create Issue"
    expect:
      text: Close Issue
  - type: textbox "Leave a comment"
    text: ${comment}
  - click: button "Comment"
    expect:
      text: ${comment}
  - click: button "Close Issue"
    expect:
      text: Reopen
expect:
  text: closed this issue
