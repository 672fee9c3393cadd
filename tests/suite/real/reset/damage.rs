//! What a test may do to a cluster, as shell lines. `$k` is kubectl in the baseline's namespace.

/// Each may fail, since an earlier one may have removed what it needs.
pub const DAMAGES: [&str; 26] = [
    LITTER,
    "kubectl create -f litter.yaml; kubectl wait -n litter --for=condition=Ready pod/port --timeout=10s
     kubectl delete namespace litter --wait=false; kubectl delete configmap stuck --wait=false",
    "$k delete deployment web",
    "$k delete deployment web --cascade=orphan",
    "$k delete deployment web --cascade=foreground --wait=false",
    "$k scale deployment web --replicas=4; $k scale statefulset db --replicas=0",
    "$k set env deployment/web statefulset/db CHANGED=yes; sleep 1",
    "$k set image deployment/web statefulset/db pod/bare c=registry.test:5000/absent:1",
    "$k delete pods --all --wait=false",
    "$k delete pods --all --force --grace-period=0; sleep 1",
    "$k label pods --all app=other --overwrite",
    "$k delete statefulset db; $k delete persistentvolumeclaim data-db-0 --wait=false",
    "$k delete job once; $k delete serviceaccount app default",
    "$k delete service web; $k create service clusterip web --tcp=81",
    r#"$k patch service web -p '{"spec": {"selector": {"app": "db"}}}'"#,
    "$k delete endpoints,endpointslices --all",
    r#"$k patch configmap page -p '{"data": {"index.html": "changed"}, "immutable": true}'; $k delete secret token"#,
    r#"$k patch widget first --type=merge -p '{"metadata": {"finalizers": ["example.com/stuck"]}, "spec": {"size": 2}}'
       kubectl delete crd widgets.example.com --wait=false"#,
    "kubectl delete crd widgets.example.com --timeout=5s; kubectl delete validatingwebhookconfiguration guard",
    "kubectl delete namespace app --wait=false; sleep 5",
    "kubectl cordon $NAME-worker; kubectl label node $NAME-worker tier=changed extra=yes --overwrite",
    "kubectl taint node $NAME-worker broken=yes:NoExecute; sleep 1",
    "kubectl delete node $NAME-worker; sleep 1",
    "kubectl -n kube-system delete deployment/coredns configmap/kind-config",
    "kubectl -n kube-system delete daemonset kube-proxy",
    "kubectl delete clusterrolebinding kubeadm:cluster-admins",
];

pub const LITTER: &str = "kubectl create -f litter.yaml; kubectl wait -n litter --for=condition=Ready pod/port --timeout=10s";

/// Makes the API server refuse every write.
pub const BLOCK_ALL_WRITES: &str = r#"kubectl create -f - <<END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: block}
webhooks:
  - name: block.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: absent, namespace: default}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"]}]
END"#;
