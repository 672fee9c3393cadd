# A project that builds an image and installs it with Helm, for the test `real::daily_loop` and the benchmark `loop`.
# BUSYBOX_IMAGE is an image that the engine has or can pull, and BUSYBOX is the path of busybox in it.
fastStart: true
pools: {workers: "${WORKERS:-1}"}
loadImages:
  - {image: "${cluster.name}:dev", build: {context: app, args: {BASE: "${BUSYBOX_IMAGE}"}}}
coreDNS:
  hosts: {db.test: 10.0.0.5}
setup:
  - name: the chart
    helm:
      chart: ./chart
      namespace: shop
      set: {image: "${cluster.name}:dev", busybox: "${BUSYBOX}", note: "${NOTE:-none}"}
  - manifest:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: settings}
      data: {note: "${NOTE:-none}", version: 1.10, range: "${network.freeRange}"}
    namespace: shop
  - manifest: {apiVersion: v1, kind: Namespace, metadata: {name: optional}}
    when: "${OPTIONAL:-}"
