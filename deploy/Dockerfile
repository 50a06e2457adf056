# The paddock binary on Debian slim. Build from the repository's root:
#
#   docker build -f deploy/Dockerfile -t paddock .
#
# Who can submit code: whoever can publish to the broker that the worker joins.
# The image itself opens no port beyond loopback.
# Left unset: the broker's address and credentials, and all that only the runtime
# can enforce: capabilities, a read-only root, memory and network limits.
# compose.yaml and k8s/ set those; a bare `docker run` has none of them.

FROM golang:1.26-bookworm AS build
# "v8fork" is the newer V8, which docs/threat-model.md recommends. "default" is rogchap.com/v8go.
ARG ENGINE=v8fork
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    case "$ENGINE" in \
      default) tags= ;; \
      v8fork) tags=v8fork ;; \
      *) echo "ENGINE is '$ENGINE'; use default or v8fork" >&2; exit 2 ;; \
    esac && \
    CGO_ENABLED=1 go build -trimpath -ldflags=-s -tags "$tags" -o /out/paddock ./cmd/paddock

# The base image has the C and C++ libraries that V8 needs.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/paddock /usr/local/bin/paddock
# A volume mounted here, for `broker --jetstream`, starts with this owner.
RUN install -d -o 1000 -g 1000 -m 700 /var/lib/paddock
USER 1000:1000
ENTRYPOINT ["paddock"]
CMD ["worker"]
