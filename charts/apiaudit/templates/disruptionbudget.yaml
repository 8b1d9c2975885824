{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "apiaudit.metadata" (dict "root" .) }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "apiaudit.selector" . | nindent 6 }}
{{- end }}
