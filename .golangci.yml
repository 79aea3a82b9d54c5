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
      # Each rule denies some packages to all but those that it exempts.
      rules:
        test-support:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{test,scripts,capture/snoop/internal/compile,internal/testenv,internal/simfabric,internal/layergen,internal/reference}/**", "!${base-path}/**/*test/*.go"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/testenv, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/internal/simfabric, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/internal/toolcache, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/internal/reference, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/internal/analyze/analyzetest, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/internal/analyze/diagnose/diagnosetest, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/capture/internal/capturetest, desc: for tests and scripts only}
            - {pkg: github.com/madcap-ib/madcap/test/, desc: for tests and scripts only}
        terminal:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{tui,scripts}/**"]
          deny:
            - {pkg: github.com/rivo/tview, desc: madcap must not link the terminal libraries}
            - {pkg: github.com/gdamore/tcell, desc: madcap must not link the terminal libraries}
        tui:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd/madview,scripts,tui}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/tui, desc: only madview may link the TUI}
        ebpf:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{capture/snoop,test}/**"]
          deny:
            - {pkg: github.com/cilium/ebpf, desc: madview must not link eBPF}
        snoop:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd/madcap,capture/snoop,test}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/capture/snoop, desc: madview must not link eBPF}
        extcap:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd/madcap,internal/extcap,test}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/extcap, desc: only madcap may link extcap}
        # The rows of the table in docs/architecture.md, from the last to the second. Each rule
        # exempts its own row and the later ones, so a new package must be placed before it can import any.
        child:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui}/**", "!${base-path}/internal/{child,extcap}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/child, desc: comes later in the order}
        wireshark:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui}/**", "!${base-path}/internal/{child,extcap,wireshark}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/wireshark, desc: comes later in the order}
        report:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui}/**", "!${base-path}/internal/{child,extcap,wireshark,report}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/report, desc: comes later in the order}
        store:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui}/**", "!${base-path}/internal/{child,extcap,wireshark,report,store}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/store, desc: comes later in the order}
        analyze:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui}/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/analyze, desc: comes later in the order}
        agent:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui}/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/agent, desc: comes later in the order}
            - {pkg: github.com/madcap-ib/madcap/internal/recorder, desc: comes later in the order}
            - {pkg: github.com/madcap-ib/madcap/internal/metrics, desc: comes later in the order}
        sources:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples}/**", "!${base-path}/capture/*/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/capture/, desc: comes later in the order}
            - {pkg: github.com/madcap-ib/madcap/samples, desc: comes later in the order}
        replay:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples}/**", "!${base-path}/capture/*/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/replay, desc: comes later in the order}
            - {pkg: github.com/madcap-ib/madcap/internal/host, desc: comes later in the order}
        capture:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples,capture}/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/capture$, desc: comes later in the order}
        cli:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples,capture}/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host,cli,capfile,invoker}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/cli, desc: comes later in the order}
            - {pkg: github.com/madcap-ib/madcap/internal/capfile, desc: comes later in the order}
            - {pkg: github.com/madcap-ib/madcap/internal/invoker, desc: comes later in the order}
        filter:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples,capture}/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host,cli,capfile,invoker,filter}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/filter, desc: comes later in the order}
        decode:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples,capture}/**", "!${base-path}/decode/*.go", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host,cli,capfile,invoker,filter}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/decode$, desc: comes later in the order}
        dissect:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples,capture}/**", "!${base-path}/decode/*.go", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host,cli,capfile,invoker,filter,dissect}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/dissect, desc: comes later in the order}
        field:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples,capture}/**", "!${base-path}/decode/*.go", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host,cli,capfile,invoker,filter,dissect,field}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/field, desc: comes later in the order}
        layers:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples,capture,decode}/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host,cli,capfile,invoker,filter,dissect,field}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/decode/layers, desc: comes later in the order}
        capmeta:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples,capture,decode}/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host,cli,capfile,invoker,filter,dissect,field,capmeta,ibwire}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/internal/capmeta, desc: comes later in the order}
            - {pkg: github.com/madcap-ib/madcap/internal/ibwire, desc: comes later in the order}
        pcapng:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,test,scripts,internal/reference,tui,samples,capture,decode,pcapng}/**", "!${base-path}/internal/{child,extcap,wireshark,report,store,analyze,agent,recorder,metrics,replay,host,cli,capfile,invoker,filter,dissect,field,capmeta,ibwire}/**"]
          deny:
            - {pkg: github.com/madcap-ib/madcap/pcapng, desc: comes later in the order}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/madcap-ib/madcap]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
