# PostgreSQL, RabbitMQ, Prometheus and the Secrets are yours to bring: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: calibrant

resources:
  - ../config
  - services.yaml
  - scaling.yaml # needs KEDA
  - scraping.yaml # needs the Prometheus Operator

patches:
  - {path: every-service.yaml, target: {kind: Deployment}}

labels:
  - {pairs: {app.kubernetes.io/name: calibrant}, includeSelectors: true}

images:
  - {name: calibrant, newName: registry.example.com/calibrant, newTag: 0.1.0}

configMapGenerator:
  - name: calibrant-settings
    literals:
      - CALIBRANT_PROMETHEUS_URL=http://prometheus-operated.monitoring:9090

# The scalers read the same Prometheus.
replacements:
  - source: {kind: ConfigMap, name: calibrant-settings, fieldPath: data.CALIBRANT_PROMETHEUS_URL}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.serverAddress]
