# It needs a Secret named seqlease, with the keys redis-url, token, read-token and admin-token.
apiVersion: v1
kind: ConfigMap
metadata:
  name: seqlease
data:
  seqlease.yaml: |
    zone: UTC
    rules:
      order: {pattern: "SO{date:yyyyMMdd}{serial:6}"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: seqlease
spec:
  replicas: 3
  selector:
    matchLabels: {app: seqlease}
  template:
    metadata:
      labels: {app: seqlease}
    spec:
      # 5 seconds of preStop, 15 for requests, then max_wait to hand stock back.
      terminationGracePeriodSeconds: 35
      # Or the Service below would set variables named SEQLEASE_*.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      # Never run init from an initContainer: it would bless a Redis that was emptied.
      containers:
        - name: seqlease
          image: seqlease # as pushed to your registry
          args: [serve, --listen, ":8080"]
          env:
            - {name: SEQLEASE_CONFIG, value: /config/seqlease.yaml}
            - {name: SEQLEASE_REDIS_URL_FILE, value: /secrets/redis-url}
            - {name: SEQLEASE_TOKEN_FILE, value: /secrets/token}
            - {name: SEQLEASE_READ_TOKEN_FILE, value: /secrets/read-token}
            - {name: SEQLEASE_ADMIN_TOKEN_FILE, value: /secrets/admin-token}
          ports:
            - {name: http, containerPort: 8080}
          # A restart mends nothing in Redis and loses stock, so liveness does not ask Redis.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 2
          lifecycle:
            # Requests go on arriving until the Service has dropped the pod.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # Whole volumes, since a subPath would not follow a change of token.
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: config
          configMap: {name: seqlease}
        - name: secrets
          secret: {secretName: seqlease}
---
apiVersion: v1
kind: Service
metadata:
  name: seqlease
spec:
  selector: {app: seqlease}
  ports:
    - {name: http, port: 80, targetPort: http}
