version: "3"

# Any task takes TAGS=v8fork to use the newer engine.
vars:
  TAGS: '{{.TAGS | default ""}}'
  LOAD: go run ./loadtest/cmd/paddock-load
  APIDIFF_VERSION: v0.0.0-20261121134650-e1094eeca1b5

tasks:
  build:
    desc: Build bin/paddock
    cmds:
      - go build -tags '{{.TAGS}}' -o bin/paddock ./cmd/paddock

  test:
    desc: Run the tests
    cmds:
      - go test -tags '{{.TAGS}}' ./...

  lint:
    desc: Lint Go and JavaScript, type-check the guest, and check who imports whom
    deps: [node-modules]
    cmds:
      - golangci-lint run
      - golangci-lint run --build-tags v8fork ./worker/internal/engine/...
      - npm run --silent lint
      - npm run --silent typecheck
      - go mod tidy -diff
      - CGO_ENABLED=0 go build ./protocol/... ./client/... ./broker/...

  race:
    desc: Run the tests of the libraries and the command under the race detector
    cmds:
      # Left out are the tests that mostly wait on other processes, which are built without the detector.
      - go test -race -timeout 20m ./broker/... ./client/... ./cmd/... ./internal/... ./protocol/... ./worker/...

  fork:
    desc: Run the tests of the worker and of durable runs, and the corpus, on the newer engine
    cmds:
      - go test -tags v8fork -timeout 20m ./worker/... ./loadtest/corpus/... ./client/durable/...

  compat:
    desc: Check that what worked with the release still works; needs git history
    deps: [apidiff]
    cmds:
      - PATH="$PWD/bin/tools:$PATH" go test -tags compat -count=1 -timeout 20m ./compat -build-tags='{{.TAGS}}'

  verify:
    desc: Everything that CI checks, the containment corpus on both engines included
    cmds:
      - task: lint
      - task: test
      - task: compat
      - task: race
      - task: fork

  fuzz:
    desc: Fuzz the wire decoder, the pipe decoder and source preparation, for a minute each
    cmds:
      - go test -run '^$' -fuzz FuzzDecode -fuzztime 1m ./protocol
      - go test -run '^$' -fuzz FuzzRead -fuzztime 1m ./worker/internal/pipe
      - go test -run '^$' -fuzz FuzzPrepare -fuzztime 1m ./worker/internal/source

  load:
    desc: "Drive a fleet on loopback; pass flags after --"
    cmds:
      - "{{.LOAD}} load {{.CLI_ARGS}}"

  load:peers:
    desc: Compare both engines with isolated-vm and workerd
    cmds:
      - "{{.LOAD}} peers {{.CLI_ARGS}}"

  load:scale:
    desc: Measure invocations, many jobs at once, growth, overload and endurance
    cmds:
      - "{{.LOAD}} scale {{.CLI_ARGS}}"

  load:faults:
    desc: Kill children, templates, helpers, nodes and brokers under load, and account for every request
    cmds:
      - "{{.LOAD}} faults {{.CLI_ARGS}}"

  load:durable:
    desc: The same with durable runs on each store, killing callers too
    cmds:
      - "{{.LOAD}} faults --durable dir {{.CLI_ARGS}}"
      - "{{.LOAD}} faults --durable nats {{.CLI_ARGS}}"

  node-modules:
    internal: true
    cmds:
      - npm ci --no-audit --no-fund
    status:
      - test node_modules/.package-lock.json -nt package-lock.json

  apidiff:
    internal: true
    cmds:
      - GOBIN="$PWD/bin/tools" go install golang.org/x/exp/cmd/apidiff@{{.APIDIFF_VERSION}}
    status:
      - go version -m bin/tools/apidiff | grep -qF {{.APIDIFF_VERSION}}
