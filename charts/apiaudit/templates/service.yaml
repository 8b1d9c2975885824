apiVersion: v1
kind: Service
{{ include "apiaudit.metadata" (dict "root" . "annotations" .Values.service.annotations) }}
spec:
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {{- include "apiaudit.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.metrics.port }}
      targetPort: metrics
    {{- if .Values.receiver.enabled }}
    - name: receiver
      port: {{ .Values.receiver.port }}
      targetPort: receiver
    {{- end }}
