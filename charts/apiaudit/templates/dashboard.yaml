{{- with .Values.dashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "apiaudit.metadata" (dict "root" $ "name" (print (include "apiaudit.name" $) "-dashboard") "namespace" .namespace "labels" .labels "annotations" .annotations) }}
data:
  apiaudit.json: | {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
