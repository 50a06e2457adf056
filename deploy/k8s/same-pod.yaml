# Paddock as a native sidecar (Kubernetes 1.29 or later): a broker and a node that
# the application reaches at nats://127.0.0.1:4222. Replace both images.
#
# Who can submit code: every container in the pod, with no credential, and whoever
# may port-forward or exec into it.
# Left unset: the application's user and security context, which are its own
# business; a NetworkPolicy, which would bind the application too; the authorize
# hook; a runtimeClassName such as gVisor's. Native fetch is off, because it would
# reach the application's loopback ports.

apiVersion: apps/v1
kind: Deployment
metadata:
  name: application
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: application}
  template:
    metadata:
      labels: {app.kubernetes.io/name: application}
    spec:
      automountServiceAccountToken: false
      # A Service named paddock would otherwise add PADDOCK_* variables.
      enableServiceLinks: false
      # The sidecar is stopped after the application: 30 s for that, then PADDOCK_GRACE.
      terminationGracePeriodSeconds: 75
      initContainers:
        - name: paddock
          image: registry.example/paddock:replace-me
          restartPolicy: Always
          args: [dev]
          env:
            - {name: PADDOCK_LISTEN, value: "127.0.0.1:4222"}
            - {name: PADDOCK_ADMIN, value: "127.0.0.1:9464"}
            - {name: PADDOCK_LOG_FORMAT, value: json}
            - {name: PADDOCK_EGRESS, value: "off"}
            - {name: PADDOCK_GRACE, value: 30s}
            - {name: PADDOCK_SLOTS, value: "4"}
            - {name: PADDOCK_RETAINED_MEMORY, value: 512MiB}
            - {name: PADDOCK_SPARES, value: "4"}
            - {name: PADDOCK_QUEUE, value: "16"}
            - {name: PADDOCK_MEMORY, value: 128MiB}
            - {name: PADDOCK_MAX_MEMORY, value: 128MiB}
          resources:
            # 4 x 256 + 512 + 4 x 16 + 16 x 8 + 2 x 128 + 128, and 192 for the broker: see "Memory" in docs/deploy.md.
            requests: {cpu: 500m, memory: 2304Mi}
            limits: {memory: 2304Mi}
          # The kubelet cannot reach a loopback listener, so these probes run in the container.
          startupProbe:
            exec: {command: [paddock, health]}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: {command: [paddock, health, --live]}
            periodSeconds: 20
            timeoutSeconds: 5
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - name: application
          image: registry.example/application:replace-me
          env:
            - {name: NATS_URL, value: "nats://127.0.0.1:4222"}
