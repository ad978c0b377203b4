# Every run's checkpoint. Its file system needs working locks and hard links, as NFS 4 and CephFS have.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ari-workspace}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
