version: "2"

run:
  build-tags: [integration, conformance]
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asasalint # a []any passed as one variadic argument
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard # the direction of imports, below
    - durationcheck
    - errname
    - errorlint # exit codes depend on errors.Is seeing through every wrapper
    - exhaustive # a new kind or state must reach every switch
    - fatcontext # a context that grows on each turn of a loop
    - forbidigo # the library never prints, and only main exits
    - gocheckcompilerdirectives
    - gochecknoinits # no registries filled at start-up
    - gocognit
    - gocritic
    - intrange
    - makezero
    - mirror # needless conversions between string and []byte
    - misspell
    - modernize
    - nilerr # a swallowed error is a lost record
    - nilnesserr
    - noctx # everything that waits must yield to Ctrl-C
    - nolintlint
    - predeclared
    - reassign
    - revive
    - sloglint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    depguard:
      rules:
        replay:
          files: ["${base-path}/replay/**"]
          deny:
            - { pkg: github.com/reprise-stream/reprise/cmd, desc: "imports run cmd, replay > engine > archive, upcast > internal" }
        engine:
          files: ["${base-path}/internal/engine/**"]
          deny:
            - { pkg: github.com/reprise-stream/reprise/cmd, desc: "imports run cmd, replay > engine > archive, upcast > internal" }
            - { pkg: github.com/reprise-stream/reprise/replay, desc: "imports run cmd, replay > engine > archive, upcast > internal" }
        archive:
          files: ["${base-path}/archive/**"]
          deny:
            - { pkg: github.com/reprise-stream/reprise/cmd, desc: "imports run cmd, replay > engine > archive, upcast > internal" }
            - { pkg: github.com/reprise-stream/reprise/replay, desc: "imports run cmd, replay > engine > archive, upcast > internal" }
            - { pkg: github.com/reprise-stream/reprise/internal/engine, desc: "imports run cmd, replay > engine > archive, upcast > internal" }
            - { pkg: github.com/reprise-stream/reprise/upcast, desc: the archive never looks inside a payload }
        upcast:
          files: ["${base-path}/upcast/**"]
          deny:
            - { pkg: github.com/reprise-stream/reprise/cmd, desc: "imports run cmd, replay > engine > archive, upcast > internal" }
            - { pkg: github.com/reprise-stream/reprise/replay, desc: "imports run cmd, replay > engine > archive, upcast > internal" }
            - { pkg: github.com/reprise-stream/reprise/internal/engine, desc: "imports run cmd, replay > engine > archive, upcast > internal" }
            - { pkg: github.com/reprise-stream/reprise/archive, desc: upcast does no I/O }
            - { pkg: github.com/reprise-stream/reprise/internal/kafka, desc: upcast does no I/O }
            - { pkg: github.com/twmb/franz-go, desc: upcast does no I/O }
            - { pkg: github.com/aws, desc: upcast does no I/O }
        internal:
          # This also keeps the end-to-end suite from asking reprise what to expect.
          files: ["${base-path}/internal/**", "!${base-path}/internal/engine/**", "!${base-path}/internal/{bench,campaign}/*_test.go", "${base-path}/plans/*.go"]
          deny:
            - { pkg: github.com/reprise-stream/reprise/cmd, desc: shared packages know none of their users }
            - { pkg: github.com/reprise-stream/reprise/replay, desc: shared packages know none of their users }
            - { pkg: github.com/reprise-stream/reprise/internal/engine, desc: shared packages know none of their users }
            - { pkg: github.com/reprise-stream/reprise/archive, desc: shared packages know none of their users }
            - { pkg: github.com/reprise-stream/reprise/upcast, desc: shared packages know none of their users }
        model:
          files: ["${base-path}/internal/campaign/model/**"]
          deny:
            - { pkg: github.com/reprise-stream/reprise, desc: the model shares no code with what it judges }
        hamba:
          files: ["!$test", "!${base-path}/upcast/internal/**"]
          deny:
            - { pkg: github.com/hamba/avro, desc: "it only parses schemas: its decoder accepts truncated input" }
        independent-codec:
          files: ["!$test", "!${base-path}/internal/sandbox/**", "!${base-path}/internal/campaign/model/**"]
          deny:
            - { pkg: github.com/twmb/avro, desc: "tests compare reprise with it, so reprise must not be built on it" }
        test-only:
          files: ["!$test", "!${base-path}/internal/testenv/**", "!**/*test/*.go"]
          deny:
            - { pkg: testing, desc: it would be linked into the binary }
            - { pkg: github.com/reprise-stream/reprise/internal/testenv, desc: it would be linked into the binary }
            - { pkg: github.com/johannesboyne/gofakes3, desc: it would be linked into the binary }
    errcheck:
      exclude-functions: # a failed write to the terminal has nowhere to be reported
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - { pattern: '^(fmt\.Print(f|ln)?|print|println)$', msg: write to the io.Writer or *slog.Logger that was passed in }
        - { pattern: '^(os\.Exit|log\.(Fatal|Panic|Print).*)$', msg: return an error; only main exits }
    gocognit:
      min-complexity: 30
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allow-types-before: "*testing.T,*testing.B,testing.TB" }]
        - name: dot-imports
        - name: early-return
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unexported-return
        - name: var-naming
    thelper:
      test: { begin: false }
      benchmark: { begin: false }
      tb: { begin: false }

  exclusions:
    rules:
      - { linters: [forbidigo], path: '(^|/)(main|main_test|example.*_test)\.go$' }
      # A failed Close matters only after a write, and writers check theirs.
      - { linters: [errcheck], source: '^\s*defer .*\.Close\(\)' }

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/reprise-stream/reprise]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
