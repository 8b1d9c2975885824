{{- $options := .Values.prometheusRule }}
{{- if $options.enabled }}
{{- $group := first (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $rules := list }}
{{- range $group.rules }}
{{- if not (has .alert $options.disabled) }}
{{- $_ := merge .labels $options.alertLabels }}
{{- if $options.runbookUrl }}
{{- $_ := set .annotations "runbook_url" (printf "%s#%s" $options.runbookUrl (lower .alert)) }}
{{- end }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "apiaudit.metadata" (dict "root" . "labels" $options.labels) }}
spec:
  groups: {{- set $group "rules" $rules | list | toYaml | nindent 4 }}
{{- end }}
