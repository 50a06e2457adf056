# A fleet of its own: three NATS servers with JetStream, and a Deployment of workers. Replace the
# worker's image, create the Secret, and apply this file in a namespace of its own:
#
#   kubectl create secret generic paddock-nats --from-literal=caller=p$(openssl rand -hex 24) \
#     --from-literal=worker=p$(openssl rand -hex 24) --from-literal=route=p$(openssl rand -hex 24)
#
# Who can submit code: a pod in this namespace that has the label paddock-caller=true
# and the caller password, and whoever can read the Secret and port-forward. The label
# counts only where the network plugin enforces NetworkPolicy.
# Left unset: TLS; the authorize hook, so jobs carry no identity; a runtimeClassName
# such as gVisor's; autoscaling; a telemetry exporter. Native fetch is off, and
# workers reach only NATS and the cluster's DNS.

apiVersion: v1
kind: ConfigMap
metadata:
  name: paddock-nats
data:
  cluster.conf: |
    include nats.conf
    server_name: $POD_NAME
    jetstream { store_dir: "/var/lib/nats", sync_interval: always }
    lame_duck_duration: "30s"
    cluster {
      name: paddock
      port: 6222
      no_advertise: true
      authorization { user: route, password: $PADDOCK_ROUTE_PASSWORD }
      routes: [$ROUTE_0, $ROUTE_1, $ROUTE_2]
    }
  # deploy/nats.conf without its comments, and with the route password checked too.
  nats.conf: |
    port: 4222
    max_payload: 4202496
    authorization {
      default_permissions {
        publish { deny: [">", $PADDOCK_CALLER_PASSWORD, $PADDOCK_WORKER_PASSWORD, $PADDOCK_ROUTE_PASSWORD] }
        subscribe { deny: [">"] }
      }
      users: [
        {
          user: caller
          password: $PADDOCK_CALLER_PASSWORD
          permissions {
            publish {
              allow: [
                "paddock.v1.run", "paddock.v1.idle", "paddock.v1.exec.*", "paddock.v1.status", "paddock.v1.node.>"
                "paddock.v1.runs.*", "$JS.API.STREAM.INFO.PADDOCK_RUNS", "$JS.API.STREAM.MSG.GET.PADDOCK_RUNS", "$JS.API.STREAM.PURGE.PADDOCK_RUNS"
                "$JS.API.STREAM.CREATE.PADDOCK_RUNS"
              ]
            }
            subscribe {
              allow: ["paddock.v1.inbox.caller.>", "_INBOX.>"]
            }
          }
        }
        {
          user: worker
          password: $PADDOCK_WORKER_PASSWORD
          permissions {
            publish {
              allow: ["paddock.v1.inbox.>"]
            }
            subscribe {
              allow: ["paddock.v1.run workers", "paddock.v1.idle workers", "paddock.v1.exec.*", "paddock.v1.status", "paddock.v1.node.>"]
            }
          }
        }
      ]
    }
---
apiVersion: v1
kind: Service
metadata:
  name: paddock-nats
spec:
  selector: {app.kubernetes.io/name: paddock-nats}
  ports:
    - {name: client, port: 4222}
---
apiVersion: v1
kind: Service
metadata:
  name: paddock-routes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: paddock-nats}
  ports:
    - {name: route, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: paddock-nats
spec:
  replicas: 3
  serviceName: paddock-routes
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: paddock-nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: paddock-nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: {fsGroup: 1000}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: paddock-nats}
      containers:
        - name: nats
          image: nats:2.15.3
          args: [--config, /etc/nats/cluster.conf, --http_port, "8222"]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: PADDOCK_CALLER_PASSWORD
              valueFrom: {secretKeyRef: {name: paddock-nats, key: caller}}
            - name: PADDOCK_WORKER_PASSWORD
              valueFrom: {secretKeyRef: {name: paddock-nats, key: worker}}
            - name: PADDOCK_ROUTE_PASSWORD
              valueFrom: {secretKeyRef: {name: paddock-nats, key: route}}
            - {name: ROUTE_0, value: "nats://route:$(PADDOCK_ROUTE_PASSWORD)@paddock-nats-0.paddock-routes:6222"}
            - {name: ROUTE_1, value: "nats://route:$(PADDOCK_ROUTE_PASSWORD)@paddock-nats-1.paddock-routes:6222"}
            - {name: ROUTE_2, value: "nats://route:$(PADDOCK_ROUTE_PASSWORD)@paddock-nats-2.paddock-routes:6222"}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: jetstream, mountPath: /var/lib/nats}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1024Mi}
          # In lame duck mode the server hands over its JetStream leadership, tells clients to move, and ignores the SIGTERM that follows.
          lifecycle:
            preStop:
              exec: {command: [/nats-server, --signal, ldm=1]}
          # Neither probe needs a quorum: a server without one still carries jobs.
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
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
      volumes:
        - name: config
          configMap: {name: paddock-nats}
  volumeClaimTemplates:
    - metadata: {name: jetstream}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: paddock-worker
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: paddock-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: paddock-worker}
    spec:
      automountServiceAccountToken: false
      # The Services above would otherwise add PADDOCK_* variables.
      enableServiceLinks: false
      # PADDOCK_GRACE, and time to tell the callers of any job that outlasts it.
      terminationGracePeriodSeconds: 315
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: paddock-worker}
      containers:
        - name: paddock
          image: registry.example/paddock:replace-me
          args: [worker]
          env:
            - {name: PADDOCK_SERVER, value: "nats://paddock-nats:4222"}
            - {name: PADDOCK_USER, value: worker}
            - name: PADDOCK_PASSWORD
              valueFrom: {secretKeyRef: {name: paddock-nats, key: worker}}
            - {name: PADDOCK_ADMIN, value: "0.0.0.0:9464"}
            - {name: PADDOCK_LOG_FORMAT, value: json}
            - {name: PADDOCK_EGRESS, value: "off"}
            - {name: PADDOCK_GRACE, value: 300s}
            - {name: PADDOCK_SLOTS, value: "8"}
            - {name: PADDOCK_RETAINED_MEMORY, value: 1024MiB}
            - {name: PADDOCK_SPARES, value: "4"}
            - {name: PADDOCK_QUEUE, value: "32"}
            - {name: PADDOCK_MEMORY, value: 128MiB}
            - {name: PADDOCK_MAX_MEMORY, value: 128MiB}
          ports:
            - {name: admin, containerPort: 9464}
          resources:
            # 8 x 256 + 1024 + 4 x 16 + 32 x 8 + 2 x 128 + 128: see "Memory" in docs/deploy.md.
            requests: {cpu: "1", memory: 3776Mi}
            limits: {memory: 3776Mi}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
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
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: paddock-nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: paddock-nats}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: paddock-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: paddock-worker}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: paddock-nats
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: paddock-nats}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: paddock-worker}}
        - podSelector: {matchLabels: {paddock-caller: "true"}}
      ports: [{port: 4222}]
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: paddock-nats}}
      ports: [{port: 6222}]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: paddock-nats}}
      ports: [{port: 6222}]
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: paddock-worker
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: paddock-worker}
  policyTypes: [Ingress, Egress]
  ingress:
    # Metrics, for a scraper in a namespace that has this label.
    - from:
        - namespaceSelector: {matchLabels: {paddock-metrics: "true"}}
      ports: [{port: 9464}]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: paddock-nats}}
      ports: [{port: 4222}]
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
