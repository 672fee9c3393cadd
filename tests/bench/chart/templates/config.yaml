kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
name: {{ .Values.name }}
nodes:
{{- $first := true }}
{{- range $name, $pool := .Values.pools }}
{{- range until (int $pool.count) }}
  - role: {{ $pool.role }}
    kubeadmConfigPatches:
      - |
        kind: {{ ternary "Init" "Join" $first }}Configuration
        {{- $first = false }}
        nodeRegistration:
          kubeletExtraArgs:
            node-labels: "kind-config/pool={{ $name }}{{ range $key, $value := $pool.labels }},{{ $key }}={{ $value }}{{ end }}"
          {{- with $pool.taints }}
          taints:
            {{- range . }}
            - key: {{ .key }}
              value: {{ .value }}
              effect: {{ .effect }}
            {{- end }}
          {{- end }}
{{- end }}
{{- end }}
