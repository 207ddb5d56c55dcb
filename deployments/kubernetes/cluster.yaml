# Dask's scheduler and workers, and one run as a Job. See docs/cluster.md.
#
# The image is that of ../compose/Dockerfile. PostgreSQL and S3 are your own:
#   kubectl create secret generic corpusmill-ledger --from-literal=CORPUSMILL_LEDGER__URL=postgresql://...
#   kubectl create secret generic corpusmill-storage \
#       --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: corpusmill }
spec:
  # Whoever reaches the scheduler can run code on the workers.
  podSelector: { matchLabels: { app: corpusmill } }
  ingress:
    - from: [{ podSelector: { matchLabels: { app: corpusmill } } }]
---
apiVersion: v1
kind: Service
metadata: { name: corpusmill-scheduler }
spec:
  selector: { app: corpusmill, role: scheduler }
  ports: [{ port: 8786 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: corpusmill-scheduler }
spec:
  selector: { matchLabels: { app: corpusmill, role: scheduler } }
  template:
    metadata: { labels: { app: corpusmill, role: scheduler } }
    spec:
      containers:
        - name: scheduler
          image: corpusmill
          command: [dask, scheduler, --interface, eth0, --no-dashboard]
          readinessProbe: { tcpSocket: { port: 8786 } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: corpusmill-worker }
spec:
  replicas: 8
  selector: { matchLabels: { app: corpusmill, role: worker } }
  template:
    metadata: { labels: { app: corpusmill, role: worker } }
    spec:
      containers:
        - name: worker
          image: corpusmill
          command: [dask, worker, "tcp://corpusmill-scheduler:8786", --nthreads, "4", --interface, eth0]
          envFrom: [{ secretRef: { name: corpusmill-storage } }]
          resources:
            requests: { cpu: "4", memory: 10Gi }
---
apiVersion: batch/v1
kind: Job
metadata: { name: corpusmill-run }
spec:
  # A new attempt goes on where the last one stopped.
  backoffLimit: 10
  template:
    metadata: { labels: { app: corpusmill, role: flow } }
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      containers:
        - name: flow
          image: corpusmill
          command: [corpusmill, run, "s3://my-bucket/papers"]
          envFrom:
            - secretRef: { name: corpusmill-ledger }
            - secretRef: { name: corpusmill-storage }
          env:
            - { name: CORPUSMILL_STORE__URL, value: "s3://my-bucket/packs" }
            - { name: CORPUSMILL_CLUSTER__SCHEDULER, value: "tcp://corpusmill-scheduler:8786" }
            - name: CORPUSMILL_PREFECT__HOST
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
