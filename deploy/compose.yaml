# A NATS server with JetStream, and workers, on one machine:
#
#   export PADDOCK_CALLER_PASSWORD=p$(openssl rand -hex 24) PADDOCK_WORKER_PASSWORD=p$(openssl rand -hex 24)
#   docker compose -f deploy/compose.yaml up --build --scale worker=2
#
# Who can submit code: any process on this machine, or container on this project's
# networks, that knows PADDOCK_CALLER_PASSWORD.
# Left unset: TLS; the authorize hook, so jobs carry no identity; a stronger runtime
# such as gVisor; a telemetry exporter. Native fetch is off, and workers are on a
# network with no route out.

name: paddock

x-posture: &posture
  user: "1000:1000"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  pids_limit: 1024
  restart: unless-stopped

services:
  nats:
    <<: *posture
    # The stock image has no directory that user 1000 may write to.
    image: paddock-broker
    pull_policy: build
    build: &build
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        ENGINE: ${ENGINE:-v8fork}
    command: [broker, --config, /etc/nats/nats.conf, --listen, "0.0.0.0:4222", --jetstream, /var/lib/paddock]
    environment:
      PADDOCK_CALLER_PASSWORD: ${PADDOCK_CALLER_PASSWORD:?set it to letters and digits that begin with a letter}
      PADDOCK_WORKER_PASSWORD: ${PADDOCK_WORKER_PASSWORD:?set it to letters and digits that begin with a letter}
    volumes: ["./nats.conf:/etc/nats/nats.conf:ro", "jetstream:/var/lib/paddock"]
    ports: ["127.0.0.1:4222:4222"]
    networks: [callers, fleet]
    mem_limit: 1024m

  worker:
    <<: *posture
    image: paddock
    pull_policy: build
    build: *build
    command: [worker]
    environment:
      PADDOCK_SERVER: nats://nats:4222
      PADDOCK_USER: worker
      PADDOCK_PASSWORD: ${PADDOCK_WORKER_PASSWORD:?set it to letters and digits that begin with a letter}
      PADDOCK_EGRESS: "off"
      PADDOCK_GRACE: 300s
      PADDOCK_SLOTS: "4"
      PADDOCK_RETAINED_MEMORY: 512MiB
      PADDOCK_SPARES: "4"
      PADDOCK_QUEUE: "16"
      PADDOCK_MEMORY: 128MiB
      PADDOCK_MAX_MEMORY: 128MiB
    # 4 x 256 + 512 + 4 x 16 + 16 x 8 + 2 x 128 + 128: see "Memory" in docs/deploy.md.
    mem_limit: 2112m
    memswap_limit: 2112m
    stop_grace_period: 315s
    healthcheck:
      test: [CMD, paddock, health]
      interval: 10s
      timeout: 5s
    networks: [fleet]
    depends_on: [nats]

volumes:
  jetstream: {}

networks:
  callers: {}
  fleet:
    internal: true
