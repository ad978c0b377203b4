# What the six services on the bus share.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    metadata:
      labels: {ari/bus: member}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9891"}
    spec:
      containers:
        - name: service
          ports:
            - {name: health, containerPort: 9891}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
      volumes:
        - name: workspace
          persistentVolumeClaim: {claimName: ari-workspace}
