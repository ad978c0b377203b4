# The controller must pass large uploads, and must not buffer event streams.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: ari}
spec:
  tls:
    - hosts: [ari.example.org, bundles.example.org]
      secretName: ari-tls
  rules:
    - host: ari.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: orchestrator, port: {name: http}}
    - host: bundles.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: ear-registry, port: {name: http}}
