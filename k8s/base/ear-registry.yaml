apiVersion: apps/v1
kind: Deployment
metadata: {name: ear-registry}
spec:
  replicas: 1
  strategy: {type: Recreate} # its volume has one writer
  selector:
    matchLabels: {app.kubernetes.io/name: ear-registry}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ear-registry}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8290"}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: service
          image: ari/ear-registry:1.0.0
          ports:
            - {name: health, containerPort: 8290}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: store, mountPath: /registry}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: ari-registry}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ari-registry}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata: {name: ear-registry}
spec:
  selector: {app.kubernetes.io/name: ear-registry}
  ports:
    - {name: http, port: 8290}
