# Two processes on one PostgreSQL. Name your image, add your connections and policy, and make the
# Secret `sayso` with DATABASE_URL, SIGNING_KEY and each variable that your connections name.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sayso
data:
  sayso.yaml: |
    listen: 0.0.0.0:8470
    database: {env: DATABASE_URL}
    signing_key: {env: SIGNING_KEY}
    connections:
    people:
    scopes:
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sayso
spec:
  replicas: 2
  selector:
    matchLabels: {app: sayso}
  template:
    metadata:
      labels: {app: sayso}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8470"
    spec:
      automountServiceAccountToken: false # Vault's Kubernetes login needs true.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90 # Writes in flight are finished first.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sayso
          image: registry.example.com/sayso:0.1.0
          workingDir: /etc/sayso
          envFrom:
            - secretRef: {name: sayso}
          ports:
            - {name: http, containerPort: 8470}
          startupProbe: # Nothing answers until the store is migrated.
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # A whole folder, because a file that is mounted by subPath never gets a new policy.
            - {name: configuration, mountPath: /etc/sayso}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: configuration, configMap: {name: sayso}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: sayso
spec:
  selector: {app: sayso}
  ports:
    - {name: http, port: 8470, targetPort: http}
