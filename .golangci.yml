version: "2"
run:
  build-tags: [faults]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    # Errors from Close and from printing to the terminal have nowhere to go.
    presets: [std-error-handling]
