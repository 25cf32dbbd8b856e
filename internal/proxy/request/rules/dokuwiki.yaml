# DokuWiki, known by its session cookie on any site.
rules:
  - name: DokuWiki search, index and media lists
    cookie: DokuWiki
    path: /**/lib/exe/ajax.php
    actions: [call=qsearch, call=suggestions, call=index, call=linkwiz, call=medians, call=medialist, call=mediadetails, call=mediadiff,
              do=media]
    fields: [q, idx, ns, id, image, rev, tab_files, tab_details, list, sort, list_dwmedia, sort_dwmedia, difftype]
    reads: true
  - name: DokuWiki edit lock and draft
    cookie: DokuWiki
    path: /**/lib/exe/ajax.php
    actions: [call=lock, call=draftdel]
    fields: [id, prefix, wikitext, suffix, date]
    reads: true
  - name: DokuWiki editor, preview and cancel
    cookie: DokuWiki
    path: /**
    actions: [do=edit, do=preview, do=cancel, do=draftdel, do=recover, do=show, do=diff, do=revisions, do=recent]
    fields: [id, rev, date, prefix, suffix, changecheck, target, wikitext, summary, minor, range, hid, codeblockOffset,
             "rev2[]", "rev2[0]", "rev2[1]", difftype, show_changes]
    reads: true
  - name: DokuWiki sign-in page
    cookie: DokuWiki
    method: GET
    path: /**
    actions: [do=login]
    fields: [id]
    reads: true
