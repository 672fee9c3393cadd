# The API server writes its audit log to logs/audit.log beside this file.
name: audit
apiServer:
  args:
    audit-log-path: /var/log/audit/audit.log
    audit-log-maxsize: 50
  files:
    audit-policy-file: ./files/audit-policy.yaml
  mounts: ["./logs:/var/log/audit"]
