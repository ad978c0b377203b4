# Scales the evaluator and the judge, each on its own queue. KEDA must be installed, in the namespace `keda`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaling.yaml]
