apiVersion: apps/v1
kind: Deployment
metadata:
  name: paper
  labels: {ari/bus: member}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: paper}
  template:
    metadata:
      labels: {app.kubernetes.io/name: paper}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: service
          image: ari/paper:1.0.0
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: model}
            - secretRef: {name: paper}
          env:
            - {name: ARI_REGISTRY_URL, value: "http://ear-registry:8290"}
            - {name: ARI_REGISTRY_ALLOW_HTTP, value: "1"}
            - {name: ARI_NATS_USER, value: paper}
            - name: ARI_NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats-passwords, key: NATS_PAPER}}
          resources:
            requests: {cpu: 200m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: paper}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: paper}
