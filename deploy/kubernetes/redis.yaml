# One Redis with a disk. winnow goes on serving while it restarts.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: winnow-redis
spec:
  serviceName: winnow-redis
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: winnow-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: winnow-redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7.4-alpine
          # volatile-lru gives up old conversations, and never rules, facts or experiments.
          args: [redis-server, --requirepass, $(REDIS_PASSWORD), --appendonly, "yes", --maxmemory, 1gb, --maxmemory-policy, volatile-lru]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: winnow, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: winnow-redis
spec:
  selector: {app.kubernetes.io/name: winnow-redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
# Redis holds every conversation, so only winnow may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: winnow-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: winnow-redis}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: winnow}
      ports:
        - port: redis
