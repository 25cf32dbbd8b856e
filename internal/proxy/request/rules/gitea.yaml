# Gitea, known by its session cookie on any site.
rules:
  - {name: Gitea redirect helper, cookie: i_like_gitea, path: /**/-/fetch-redirect, fields: [redirect], reads: true}
  - name: Gitea Markdown preview
    cookie: i_like_gitea
    path: /{-,*/*}/markup
    fields: [mode, context, text, wiki, file_path]
    reads: true
  - name: Gitea diff preview
    cookie: i_like_gitea
    path: /*/*/_preview/**
    fields: [content, context]
    reads: true
  - {name: Gitea repository transfer or visibility, cookie: i_like_gitea, path: /**/settings, risk: R4,
     actions: [action=transfer, action=visibility, action=archive, action=convert, action=convert_fork]}
  - {name: Gitea access settings, cookie: i_like_gitea, risk: R4,
     path: "/**/settings/{collaboration,keys,hooks,applications,security,account,branches,actions}{,/**}"}
  - {name: Gitea site administration, cookie: i_like_gitea, path: /**/-/admin/**, risk: R4}
