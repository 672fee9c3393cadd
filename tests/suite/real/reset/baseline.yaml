# What the cluster of the reset test has in its baseline. The test fills in IMAGE and BUSYBOX.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: app}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: app, namespace: app}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: page, namespace: app}, data: {index.html: hello}}
  - {apiVersion: v1, kind: Secret, metadata: {name: token, namespace: app}, stringData: {token: original}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: widgets, kind: Widget}
      versions:
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: guard}
    webhooks:
      - name: guard.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {name: absent, namespace: app}}
        objectSelector: {matchLabels: {guarded: "yes"}}
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  - apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: app}
    spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: app}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          serviceAccountName: app
          volumes: [{name: page, configMap: {name: page}}]
          containers:
            - &container
              name: c
              image: IMAGE
              imagePullPolicy: IfNotPresent
              command: [BUSYBOX, sh, -c, "BUSYBOX mkdir /www; echo hello >/www/index.html; exec BUSYBOX httpd -f -p 8080 -h /www"]
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: data}
    spec:
      storageClassName: manual
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Mi}
      hostPath: {path: /var/local-path-provisioner/data, type: DirectoryOrCreate}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, namespace: app}
    spec:
      serviceName: db
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          serviceAccountName: app
          containers: [{<<: *container, volumeMounts: [{name: data, mountPath: /data}]}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {storageClassName: manual, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: bare, namespace: app}
    spec: {serviceAccountName: app, containers: [*container]}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: once, namespace: app}
    spec:
      template:
        spec: {serviceAccountName: app, restartPolicy: Never, containers: [{<<: *container, command: [BUSYBOX, "true"]}]}
