# Two replicas, on a PostgreSQL and a Redis of yours. Set the image, the host and the network, and
# first make the secret:
#   kubectl create secret generic brooklet --from-literal=BROOKLET_DATABASE_URL=postgres://… \
#     --from-literal=BROOKLET_REDIS_URL=redis://… --from-literal=BROOKLET_SECRET="$(openssl rand -hex 32)"
# For a sign-in link: kubectl exec deploy/brooklet -- brooklet link
apiVersion: apps/v1
kind: Deployment
metadata:
  name: brooklet
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app: brooklet }
  template:
    metadata:
      labels: { app: brooklet }
    spec:
      # Longer than the wait before the stop and BROOKLET_DRAIN together.
      terminationGracePeriodSeconds: 40
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001 }
      containers:
        - name: brooklet
          image: brooklet:0.1.0
          ports:
            - { name: http, containerPort: 3000 }
          envFrom:
            - secretRef: { name: brooklet }
          env:
            - { name: BROOKLET_PUBLIC_URL, value: "https://chat.example.com" }
            # Put the ingress's own addresses here. Until then, everyone shares one allowance of wrong passwords.
            - { name: BROOKLET_TRUSTED_PROXIES, value: "192.0.2.0/24" }
            - { name: BROOKLET_LOG_FORMAT, value: json }
          lifecycle:
            # Time for the pod to leave the service, before it refuses new answers.
            preStop:
              sleep: { seconds: 5 }
          # A migration comes before the first reply.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 300
          # It stays healthy through a drain, and only ceases to be ready.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # Only for imports, while they are read.
            - { name: data, mountPath: /data }
      volumes:
        - { name: data, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: brooklet
spec:
  selector: { app: brooklet }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: brooklet
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: brooklet }
---
# Check the controller's body limit and idle timeout: see docs/reverse-proxies.md.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: brooklet
spec:
  tls:
    - { hosts: [chat.example.com], secretName: brooklet-tls }
  rules:
    - host: chat.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: brooklet, port: { name: http } }
