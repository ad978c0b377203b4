# Nothing passes but what a later policy allows. None allows anything to a job labelled ari/network=none.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# The services call model providers, literature indexes, clusters and the API server, wherever those are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: services}
spec:
  podSelector:
    matchLabels: {ari/bus: member}
  policyTypes: [Ingress, Egress]
  egress: [{}]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {ari/monitoring: "true"}
      ports: [{port: 9891}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: nats}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: nats}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {ari/bus: member}
      ports: [{port: 4222}]
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: nats}
      ports: [{port: 6222}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: nats}
      ports: [{port: 6222}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: orchestrator}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {ari/ingress: "true"}
      ports: [{port: 9890}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: registry}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: ear-registry}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {ari/bus: member}
        - namespaceSelector:
            matchLabels: {ari/ingress: "true"}
        - namespaceSelector:
            matchLabels: {ari/monitoring: "true"}
      ports: [{port: 8290}]
---
# pip, and experiments that may use the network, reach public addresses only.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: online-jobs}
spec:
  podSelector:
    matchLabels: {ari/network: allowed}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
