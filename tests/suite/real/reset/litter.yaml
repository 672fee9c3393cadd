# What a test adds and cannot delete: stuck finalizers, a CRD, pods that ignore SIGTERM, a host port and a volume.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: litter}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: litter, namespace: litter}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: stuck, namespace: litter, finalizers: [example.com/stuck]}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: stuck, namespace: default, finalizers: [example.com/stuck]}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.litter.example.com}
    spec:
      group: litter.example.com
      scope: Cluster
      names: {plural: gadgets, kind: Gadget}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  - apiVersion: v1
    kind: Service
    metadata: {name: litter, namespace: litter}
    spec: {type: NodePort, selector: {app: litter}, ports: [{port: 80, nodePort: 30042}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: litter, namespace: litter}
    spec:
      replicas: 2
      selector: {matchLabels: {app: litter}}
      template:
        metadata: {labels: {app: litter}}
        spec:
          serviceAccountName: litter
          terminationGracePeriodSeconds: 600
          containers: [&container {name: c, image: IMAGE, imagePullPolicy: IfNotPresent, command: [BUSYBOX, sleep, "4242"]}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: port, namespace: litter}
    spec:
      serviceAccountName: litter
      terminationGracePeriodSeconds: 600
      volumes: [{name: data, hostPath: {path: /var/local-path-provisioner/litter, type: DirectoryOrCreate}}]
      containers: [{<<: *container, ports: [{containerPort: 80, hostPort: 4242}], volumeMounts: [{name: data, mountPath: /data}]}]
