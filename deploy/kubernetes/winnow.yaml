apiVersion: apps/v1
kind: Deployment
metadata:
  name: winnow
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: winnow}
  template:
    metadata:
      labels: {app.kubernetes.io/name: winnow}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # or the services below would become WINNOW_* variables
      terminationGracePeriodSeconds: 630 # the pause before SIGTERM, shutdown_timeout, and the last writes
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: winnow}
      containers:
        - name: winnow
          image: winnow
          args: [serve, --config, /etc/winnow/settings.yaml]
          env:
            - name: ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: winnow, key: admin-token}
            - name: METRICS_TOKEN
              valueFrom:
                secretKeyRef: {name: winnow, key: metrics-token}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: winnow, key: redis-password}
            # - name: OTEL_EXPORTER_OTLP_ENDPOINT
            #   value: http://jaeger:4318
          ports:
            - {name: https, containerPort: 8484}
            - {name: admin, containerPort: 8485}
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the service has stopped sending here
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/winnow, readOnly: true}
            - {name: tls, mountPath: /etc/winnow-tls, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: winnow}
        - name: tls
          secret: {secretName: winnow-tls}
---
# No session affinity: any replica can serve any turn.
apiVersion: v1
kind: Service
metadata:
  name: winnow
spec:
  selector: {app.kubernetes.io/name: winnow}
  ports:
    - {name: https, port: 8484, targetPort: https}
---
# Apart, so that exposing the agents' service does not expose the dashboard.
apiVersion: v1
kind: Service
metadata:
  name: winnow-admin
spec:
  selector: {app.kubernetes.io/name: winnow}
  ports:
    - {name: admin, port: 8485, targetPort: admin}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: winnow
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: winnow}
