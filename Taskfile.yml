# Run with Go alone: go tool -modfile=.tools/task.mod task NAME
version: "3"

vars:
  WHERE: go run ./plugin/e2e/rig/npm/where

tasks:
  build:
    desc: Build bin/openclaw-slop
    cmd: go build -o bin/openclaw-slop ./cmd/openclaw-slop

  package:
    desc: Write a package and its checksum for each platform into dist/
    cmd: go run ./plugin/pack/packer {{.CLI_ARGS}}

  install:
    desc: Build the plugin, install it into your OpenClaw, and grant its prompt hook
    preconditions:
      - { sh: command -v openclaw, msg: "There is no openclaw on PATH: install OpenClaw first." }
    cmds:
      - package=$(go run ./plugin/pack/packer {{OS}}-{{ARCH}}) && openclaw plugins install "$PWD/$package" --force --accept-capabilities
      - openclaw slop setup --yes

  test:
    desc: Run the tests that need only Go
    cmd: go test {{.CLI_ARGS}} ./...

  lint:
    desc: Lint all Go and JavaScript, and check the entry's types
    cmds:
      - task: lint:go
      - task: lint:js

  lint:go:
    desc: Lint all Go
    cmd: go tool -modfile=.tools/golangci-lint.mod golangci-lint run ./...

  lint:js:
    desc: Lint all JavaScript, and check the entry's types
    vars:
      NODE: { sh: "{{.WHERE}}" }
      MODULES: { sh: "{{.WHERE}} oxlint@1.100.0 typescript@7.1.2 @types/node@24.19.3" }
    cmds:
      - '"{{.NODE}}/node" "{{.MODULES}}/.bin/oxlint" --config .tools/oxlint.json --deny-warnings .'
      - '"{{.NODE}}/node" "{{.MODULES}}/.bin/tsc" --project .tools/tsconfig.json --typeRoots "{{.MODULES}}/@types"'

  e2e:
    desc: Test the entry in Node and the plugin in real OpenClaw; arguments after -- go to go test
    vars:
      NODE: { sh: "{{.WHERE}}" }
    cmds:
      # Node would pass if the pattern matched nothing.
      - ls plugin/entry/*.test.js >/dev/null
      - '"{{.NODE}}/node" --test plugin/entry/*.test.js'
      - go test -tags e2e -p 1 -count=1 -timeout 60m ./plugin/e2e/... {{.CLI_ARGS}}

  bench:
    desc: Measure the plugin, beside PEER=<entry module> if given; names of cases go after --
    deps: [build]
    vars:
      NODE: { sh: "{{.WHERE}}" }
    env:
      BENCH_MODULES: { sh: "{{.WHERE}} gpt-tokenizer@4.1.2 ws@8.18.3" }
      BENCH_NULL: "{{.ROOT_DIR}}/bin/null-sidecar"
      ENTRY: "{{.ENTRY}}"
      PEER: "{{.PEER}}"
      REPS: "{{.REPS}}"
    cmds:
      - go build -o "$BENCH_NULL" ./plugin/bench/null
      - defer: rm "$BENCH_NULL" # OpenClaw copies the whole package
      - '"{{.NODE}}/node" plugin/bench/main.js {{.CLI_ARGS}}'
