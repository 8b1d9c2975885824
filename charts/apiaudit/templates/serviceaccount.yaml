{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "apiaudit.metadata" (dict "root" . "name" (include "apiaudit.serviceAccount" .) "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
