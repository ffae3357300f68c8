# compose.yaml mounts this folder. Kubernetes gets the operator's file as a ConfigMap.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: calibrant-operator
    files: [operator.yaml]
