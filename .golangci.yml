version: "2"
run:
  build-tags: [interop]
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, misspell, nolintlint, revive, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    staticcheck:
      # Errors are sentences for users, and often start with a setting's name.
      checks: [all, -ST1005, -QF1008]
      dot-import-whitelist: [github.com/flowrun/flowrun/engine/enginetest]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    # The layers of ARCHITECTURE.md: a package imports only those above it.
    depguard:
      rules:
        pins:
          list-mode: lax
          files: ["${base-path}/pins/**", "${base-path}/deadline/**", "!$test"]
          deny: &project [{ pkg: github.com/flowrun/flowrun, desc: "it comes later in the table of ARCHITECTURE.md" }]
        expr:
          list-mode: lax
          files: ["${base-path}/expr/**", "!$test"]
          allow: [github.com/flowrun/flowrun/pins]
          deny: *project
        flows:
          list-mode: lax
          files: ["${base-path}/flows/**", "!$test"]
          allow: [github.com/flowrun/flowrun/pins, github.com/flowrun/flowrun/expr, github.com/flowrun/flowrun/flows]
          deny: *project
        state:
          list-mode: lax
          files: ["${base-path}/state/**", "!$test"]
          allow: [github.com/flowrun/flowrun/pins, github.com/flowrun/flowrun/expr, github.com/flowrun/flowrun/flows, github.com/flowrun/flowrun/state]
          deny: *project
        store:
          list-mode: lax
          files: ["${base-path}/store/**", "!$test"]
          deny:
            - &batch { pkg: github.com/flowrun/flowrun/batch, desc: "it is a later layer" }
            - &engine { pkg: github.com/flowrun/flowrun/engine, desc: "it is a later layer" }
            - &nodes { pkg: github.com/flowrun/flowrun/nodes, desc: "it is a later layer" }
            - &internal { pkg: github.com/flowrun/flowrun/internal, desc: "it is a later layer" }
            - &cli { pkg: github.com/flowrun/flowrun/cli, desc: "it is a later layer" }
        formats:
          list-mode: lax
          files: ["${base-path}/spill/**", "${base-path}/formats/**", "!$test"]
          allow: [github.com/flowrun/flowrun/pins, github.com/flowrun/flowrun/spill, github.com/flowrun/flowrun/formats]
          deny: *project
        batch:
          list-mode: lax
          files: ["${base-path}/batch/**", "!$test"]
          deny: [*engine, *nodes, *internal, *cli]
        engine:
          list-mode: lax
          files: ["${base-path}/engine/**", "!$test"]
          deny: [*nodes, *internal, *cli]
        before-engine:
          list-mode: lax
          files: ["${base-path}/engine/host/**", "${base-path}/engine/internal/**", "!$test"]
          allow: [github.com/flowrun/flowrun/engine/host]
          deny: [*engine]
        before-runner:
          list-mode: lax
          files: ["${base-path}/engine/*.go", "${base-path}/nodes/**", "!$test"]
          deny: [{ pkg: github.com/flowrun/flowrun/engine/runner, desc: "it is for programs that run flows" }]
        before-server:
          list-mode: lax
          files: ["${base-path}/internal/{accounts,alerts,audit,backup,versions,document,demo,starter,preview,reference,scheduler}/**", "!$test"]
          allow: [github.com/flowrun/flowrun/internal/accounts, github.com/flowrun/flowrun/internal/alerts, github.com/flowrun/flowrun/internal/audit, github.com/flowrun/flowrun/internal/document]
          deny: [*internal]
        before-cluster:
          list-mode: lax
          files: ["${base-path}/internal/{server,flowtest}/**", "!$test"]
          deny:
            - { pkg: github.com/flowrun/flowrun/internal/flowtest, desc: "it is a later layer" }
            - { pkg: github.com/flowrun/flowrun/internal/cluster, desc: "it is a later layer" }
        test-support:
          list-mode: lax
          files: ["${base-path}/cli/**", "${base-path}/cmd/**", "${base-path}/internal/**", "!$test"]
          deny:
            - { pkg: github.com/flowrun/flowrun/test, desc: &tests "the binary must not link test support" }
            - { pkg: github.com/flowrun/flowrun/store/sftp/sftptest, desc: *tests }
        nodes:
          list-mode: lax
          files: ["${base-path}/nodes/*/**", "!$test"]
          allow: [github.com/flowrun/flowrun/nodes/kit]
          deny: [*nodes, *internal, *cli]
        temporal:
          list-mode: lax
          files: ["!${base-path}/internal/cluster/**", "!$test"]
          deny: [{ pkg: go.temporal.io, desc: "only internal/cluster knows of Temporal" }]
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          deny: [*cli]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/flowrun/flowrun]
