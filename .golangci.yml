version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - godox
    - intrange
    - makezero
    - misspell
    - modernize
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [funlen, gocognit, unparam]
      # Users see only the packages outside internal/, so only there must every name be documented.
      - path: (^|/)internal/
        linters: [revive]
        text: exported (method|const|var|function) .* should have comment
  settings:
    funlen:
      lines: 70
      statements: 45
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-return
        - name: error-strings
        - name: exported
          arguments: [disable-stuttering-check]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unexported-return
        - name: var-declaration
    depguard:
      # The order of the packages, from the top down. Each rule names some packages
      # and exempts those that may import them: themselves and what lies above.
      rules:
        test-support:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{test,scripts,capture/snoop/internal/compile,internal/testenv,internal/simfabric,internal/*/*test,capture/internal/capturetest,internal/*/*/*test}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/testenv, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/internal/simfabric, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/internal/toolcache, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/test/, desc: for tests and scripts only}
        terminal:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{tui,scripts}/**"]
          deny:
            - {pkg: github.com/rivo/tview, desc: madcap must not link the terminal libraries}
            - {pkg: github.com/gdamore/tcell, desc: madcap must not link the terminal libraries}
        ebpf:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{capture/snoop,internal/host,test}/**"]
          deny:
            - {pkg: github.com/cilium/ebpf, desc: madview must not link eBPF}
        tui:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd/madview,scripts,tui}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/tui, desc: only madview may link the TUI}
        extcap:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,tui,internal/extcap}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/extcap, desc: lies above this package}
        wireshark:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,tui,internal/{extcap,wireshark}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/wireshark, desc: lies above this package}
        report:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,tui,internal/{extcap,wireshark,report}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/report, desc: lies above this package}
        store:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,tui,internal/{extcap,wireshark,report,store}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/store, desc: lies above this package}
        analyze:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,tui,internal/{extcap,wireshark,report,store,analyze}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/analyze, desc: lies above this package}
        capture:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,tui,capture,internal/{extcap,wireshark,report,store,analyze,agent,host,metrics,recorder,replay}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/capture, desc: lies above this package}
        # The lowest packages, from the bottom up.
        below-capmeta:
          list-mode: lax
          files: ["!$test", "${base-path}/{pcapng,internal/text}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/capmeta, desc: lies above this package}
            - {pkg: github.com/madcap-ib/madcap/internal/ibwire, desc: lies above this package}
        below-layers:
          list-mode: lax
          files: ["!$test", "${base-path}/{pcapng,internal/{text,capmeta,ibwire}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/decode, desc: lies above this package}
        below-field:
          list-mode: lax
          files: ["!$test", "${base-path}/{pcapng,decode/layers,internal/{text,capmeta,ibwire}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/field, desc: lies above this package}
        below-dissect:
          list-mode: lax
          files: ["!$test", "${base-path}/{pcapng,decode/layers,internal/{text,capmeta,ibwire,field}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/dissect, desc: lies above this package}
        below-decode:
          list-mode: lax
          files: ["!$test", "${base-path}/{pcapng,decode/layers,internal/{text,capmeta,ibwire,field,dissect}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/decode$, desc: lies above this package}
        below-filter:
          list-mode: lax
          files: ["!$test", "${base-path}/{pcapng,decode,internal/{text,capmeta,ibwire,field,dissect}}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/filter, desc: lies above this package}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/madcap-ib/madcap]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
