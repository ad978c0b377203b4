# It names no number of replicas, so that applying it again does not undo `kubectl scale` or KEDA.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ors-judge
  labels: {ari/bus: member}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ors-judge}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ors-judge}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: service
          image: ari/ors-judge:1.0.0
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: model}
          env:
            - {name: ARI_NATS_USER, value: ors-judge}
            - name: ARI_NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats-passwords, key: NATS_ORS_JUDGE}}
          resources:
            requests: {cpu: 200m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ors-judge}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ors-judge}
