{{- define "apiaudit.policy" }}
---
apiVersion: apiaudit.dev/v1
kind: ApiAuditPolicy
{{ include "apiaudit.metadata" (dict "root" .root "name" .root.Values.policy.name "clusterScoped" true "annotations" .annotations) }}
spec: {{- toYaml .root.Values.policy.spec | nindent 2 }}
{{- end }}

{{- if .Values.policy.create }}
{{- if and .Values.crds.install (not (.Capabilities.APIVersions.Has "apiaudit.dev/v1")) }}
{{- /* Helm refuses a kind that the cluster does not serve yet, so the first install creates the policy in a hook. */}}
{{- $hook := dict "helm.sh/hook" "post-install,post-upgrade,post-rollback" "meta.helm.sh/release-name" .Release.Name "meta.helm.sh/release-namespace" .Release.Namespace }}
{{- include "apiaudit.policy" (dict "root" . "annotations" $hook) }}
{{- else }}
{{- include "apiaudit.policy" (dict "root" .) }}
{{- /* Helm 3 would adopt the hook's policy without applying the new spec, so that one is deleted first, once. */}}
{{- if lookup "apiaudit.dev/v1" "ApiAuditPolicy" "" .Values.policy.name | dig "metadata" "annotations" "helm.sh/hook" "" }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- include "apiaudit.policy" (dict "root" . "annotations" $hook) }}
{{- end }}
{{- end }}
{{- end }}
