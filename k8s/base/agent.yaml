apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
  labels: {ari/bus: member}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: agent}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: service
          image: ari/agent:1.0.0
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: model}
            - secretRef: {name: agent}
          env:
            - {name: ARI_NATS_USER, value: agent}
            - name: ARI_NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats-passwords, key: NATS_AGENT}}
          resources:
            requests: {cpu: 200m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: agent}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: agent}
