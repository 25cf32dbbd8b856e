version: "2"
run:
  build-tags: [hosts, kubernetes]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilnesserr, nolintlint, unconvert, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    paths: [node_modules]
    rules:
      # A deferred close of something that was only read has no error worth handling.
      - linters: [errcheck]
        source: 'defer .*\.Close\(\w*\)'
formatters:
  enable: [gofmt]
  exclusions:
    paths: [node_modules]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
