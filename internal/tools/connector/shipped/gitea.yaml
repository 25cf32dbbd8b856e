# belay connector add gitea --var url=https://git.example.com
name: gitea
version: "1"
publisher: Belay
description: Issues and files on a Gitea server.

vars:
  url:                  # the server's address
  token: gitea          # the secret that holds an API token
  plugin: gitea-mcp     # the plugin that runs Gitea's MCP server
  login: gitea-login    # the secret that holds a user and password, for the browser

url: ${url}
auth: {secret: "${token}", scheme: token}
health: /api/v1/version
contract:
  data: The named repository.

capabilities:
  issue.list:
    description: List a repository's issues, newest first.
    risk: R0
    input:
      repo: &repo {required: true, description: owner/name, pattern: '[\w-][\w.-]*/\.?[\w-][\w.-]*'}
      state: {enum: [open, closed, all], default: open}
    target: ${repo}
    routes:
      - http: &list
          path: /api/v1/repos/${repo|path}/issues
          query: {state: "${state}", type: issues, limit: 50}
        fields: &summary [number, title, state, user.login, comments]
      - plugin: ${plugin}
        tool: list_issues
        args: {owner: "${repo|dir}", repo: "${repo|base}", state: "${state}"}
        fields: [number, title, state, user, comments]
      - http: {<<: *list, anonymous: true}
        fields: *summary
      - task:
          grants: &grants {secrets: ["${login}"]}
          setup: &sign_in
            - open: ${url}/user/login
            - {type: textbox "Username or Email Address", secret: "${login}.user", optional: true}
            - {type: textbox "Password", secret: "${login}", submit: true, optional: true}
          steps:
            - open: ${url}/${repo}/issues?state=${state}
            - read:

  issue.get:
    description: Read one issue.
    risk: R0
    input: &issue
      repo: *repo
      number: {type: integer, required: true}
    target: ${repo}
    routes:
      - http: &get {path: "/api/v1/repos/${repo|path}/issues/${number}"}
        fields: &detail [number, title, state, user.login, body, html_url]
      - plugin: ${plugin}
        tool: issue_read
        args: {method: get, owner: "${repo|dir}", repo: "${repo|base}", issue_number: "${number}"}
        fields: [number, title, state, user, body, html_url]
      - http: {<<: *get, anonymous: true}
        fields: *detail
      - task: &read_issue
          grants: *grants
          setup: *sign_in
          steps:
            - open: ${url}/${repo}/issues/${number}
            - read:
            - snapshot: {find: Reopen}

  issue.comments:
    description: Read the comments on an issue.
    risk: R0
    input: *issue
    target: ${repo}
    routes:
      - http: &comments {path: "/api/v1/repos/${repo|path}/issues/${number}/comments"}
        fields: &comment [id, user.login, created_at, body]
      - plugin: ${plugin}
        tool: issue_read
        args: {method: get_comments, owner: "${repo|dir}", repo: "${repo|base}", issue_number: "${number}"}
        fields: [id, user, created_at, body]
      - http: {<<: *comments, anonymous: true}
        fields: *comment
      - task: *read_issue

  issue.create:
    description: Create an issue.
    risk: R3
    side_effects: Adds an issue, and notifies the repository's watchers.
    reversibility: The issue can be closed; notifications cannot be recalled.
    input:
      repo: *repo
      title: {required: true, description: one line of up to 255 characters, pattern: '.{1,255}'}
      body: {description: Markdown}
    target: ${repo}
    page: ${url}/${repo}/issues/new
    routes:
      - http:
          method: POST
          path: /api/v1/repos/${repo|path}/issues
          body: {title: "${title}", body: "${body}"}
        fields: &created [number, title, state, html_url]
      - plugin: ${plugin}
        tool: issue_write
        args: {method: create, owner: "${repo|dir}", repo: "${repo|base}", title: "${title}", body: "${body|text}"}
        writes: POST /api/v1/repos/${repo|path}/issues
        fields: *created
      - task:
          grants: *grants
          setup: *sign_in
          steps:
            - open: ${url}/${repo}/issues/new
            - {type: textbox "Title", text: "${title}"}
            - {type: textbox "Leave a comment", text: "${body}"}
            - click: button "Create Issue"
        writes: POST /${repo|path}/issues/new
    readback:
      capability: issue.list
      args: {repo: "${repo}", state: all}
      match: {title: "${title}"}
      id: number
      text: ${title}

  issue.comment:
    description: Comment on an issue.
    risk: R3
    side_effects: Adds a comment, and notifies the issue's subscribers.
    reversibility: The comment can be deleted on the site; notifications cannot be recalled.
    input:
      <<: *issue
      body: {required: true, description: Markdown}
    target: ${repo}
    page: &issue_page ${url}/${repo}/issues/${number}
    routes:
      - http:
          method: POST
          path: /api/v1/repos/${repo|path}/issues/${number}/comments
          body: {body: "${body}"}
        fields: [id, html_url]
      - plugin: ${plugin}
        tool: issue_write
        args: {method: add_comment, owner: "${repo|dir}", repo: "${repo|base}", issue_number: "${number}", body: "${body}"}
        writes: POST /api/v1/repos/${repo|path}/issues/${number}/comments
        fields: [id, html_url]
      - task:
          grants: *grants
          setup: *sign_in
          steps:
            - open: *issue_page
            - {type: textbox "Leave a comment", text: "${body}"}
            - click: button "Comment"
        writes: POST /${repo|path}/issues/${number}/comments
    readback:
      capability: issue.comments
      args: &same_issue {repo: "${repo}", number: "${number}"}
      match: {body: "${body}"}
      id: id
      text: ${body}

  issue.close:
    description: Close an issue.
    risk: R3
    idempotent: true
    side_effects: Closes the issue, and notifies its subscribers.
    reversibility: The issue can be reopened.
    input: *issue
    target: ${repo}
    page: *issue_page
    routes:
      - http:
          method: PATCH
          path: /api/v1/repos/${repo|path}/issues/${number}
          body: {state: closed}
        fields: *created
      - plugin: ${plugin}
        tool: issue_write
        args: {method: update, owner: "${repo|dir}", repo: "${repo|base}", issue_number: "${number}", state: closed}
        writes: PATCH /api/v1/repos/${repo|path}/issues/${number}
        fields: *created
      - task:
          grants: *grants
          setup: *sign_in
          steps:
            - open: *issue_page
            - {click: button "Close Issue", optional: true}
        writes: POST /${repo|path}/issues/${number}/comments
    readback:
      capability: issue.get
      args: *same_issue
      match: {state: closed}
      text: button "Reopen Issue"

  file.read:
    description: Read a text file of a repository.
    risk: R0
    input:
      repo: *repo
      path: {required: true, description: from the repository's root}
      ref: {description: "a branch, tag or commit", default: HEAD}
    target: ${repo}
    routes:
      - http: &raw
          path: /api/v1/repos/${repo|path}/raw/${path|path}
          query: {ref: "${ref}"}
        verbatim: true
      - plugin: ${plugin}
        tool: get_file_contents
        args: {owner: "${repo|dir}", repo: "${repo|base}", ref: "${ref}", path: "${path}", filePath: "${path}", withLines: true}
        items: content
      - http: {<<: *raw, anonymous: true}
        verbatim: true
      - task:
          vars: {url: "", login: "", file: ""}
          grants: *grants
          setup: *sign_in
          steps:
            - open: ${url}/${file}
            - read:
        args: {file: "${repo}/raw/${ref|path}/${path|path}"}
