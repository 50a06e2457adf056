version: "3"

# Any task takes TAGS=v8fork to use the newer engine.
vars:
  TAGS: '{{.TAGS | default ""}}'
  LOAD: go run ./loadtest/cmd/paddock-load

tasks:
  build:
    desc: Build bin/paddock
    cmds:
      - go build -tags '{{.TAGS}}' -o bin/paddock ./cmd/paddock

  test:
    desc: Run the tests
    cmds:
      - go test -tags '{{.TAGS}}' ./...
      - go test -C examples/agent -tags '{{.TAGS}}' .

  tidy:
    desc: Tidy both modules, since the example agent's follows the main one's dependencies
    cmds:
      - go mod tidy
      - go mod tidy -C examples/agent

  lint:
    desc: Lint Go and JavaScript, type-check the guest, and check who imports whom
    cmds:
      - .ci/run lint

  sdk:
    desc: Lint, type-check and test the TypeScript and Python SDKs
    cmds:
      - .ci/run sdk

  race:
    desc: Run the tests of the concurrent libraries under the race detector
    cmds:
      - .ci/run race

  fork:
    desc: Run the tests of the worker and of durable runs, and the corpus, on the newer engine
    cmds:
      - .ci/run fork

  compat:
    desc: Check that what worked with the release still works; needs git history
    cmds:
      - TAGS='{{.TAGS}}' .ci/run compat

  verify:
    desc: Everything that CI checks, the containment corpus on both engines included
    cmds:
      - .ci/run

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
