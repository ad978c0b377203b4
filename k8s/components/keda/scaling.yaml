apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: evaluator}
spec:
  scaleTargetRef: {name: evaluator}
  minReplicaCount: 1 # a replica makes the queue that is measured
  maxReplicaCount: 10
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats.ari.svc.cluster.local:8222
        account: $G
        stream: ARI_EVALUATOR
        consumer: workers
        lagThreshold: "16" # the tasks that one replica works on at once
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: ors-judge}
spec:
  scaleTargetRef: {name: ors-judge}
  minReplicaCount: 1 # a replica makes the queue that is measured
  maxReplicaCount: 10
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats.ari.svc.cluster.local:8222
        account: $G
        stream: ARI_ORS_JUDGE
        consumer: workers
        lagThreshold: "8" # the tasks that one replica works on at once
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: keda}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: nats}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: keda}
      ports: [{port: 8222}]
