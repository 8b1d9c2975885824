{{- /* Takes a dict: root and, to make the policy a hook, its events. A hook is labelled so that the release can adopt it. */}}
{{- define "apiaudit.policy" }}
{{- $release := .root.Release }}
{{- $hook := dict "helm.sh/hook" .events "meta.helm.sh/release-name" $release.Name "meta.helm.sh/release-namespace" $release.Namespace }}
---
apiVersion: apiaudit.dev/v1
kind: ApiAuditPolicy
{{ include "apiaudit.metadata" (dict "root" .root "name" .root.Values.policy.name "clusterScoped" true "annotations" (and .events $hook)) }}
spec: {{- toYaml .root.Values.policy.spec | nindent 2 }}
{{- end }}

{{- if .Values.policy.create }}
{{- $firstInstall := "post-install,post-upgrade,post-rollback" }}
{{- if and .Values.crds.install (not (.Capabilities.APIVersions.Has "apiaudit.dev/v1")) }}
{{- /* Helm refuses a kind that the cluster does not serve yet, so the first install creates the policy in a hook. */}}
{{- include "apiaudit.policy" (dict "root" . "events" $firstInstall) }}
{{- else }}
{{- include "apiaudit.policy" (dict "root" .) }}

{{- /* Helm 3 adopts that policy without applying the new spec, so it is replaced once, when all else has succeeded. */}}
{{- $name := .Values.policy.name }}
{{- $live := lookup "apiaudit.dev/v1" "ApiAuditPolicy" "" $name }}
{{- if eq $firstInstall (dig "metadata" "annotations" "helm.sh/hook" "" $live) }}
{{- if gt (int $live.metadata.generation) 1 }}
{{- fail (printf "The policy %[1]s was edited outside Helm, and this one upgrade would replace it. Copy what you want to keep from `kubectl get aap %[1]s -o jsonpath={.spec}` into policy.spec, run `kubectl delete aap %[1]s`, and try again. To manage it with kubectl instead, set policy.create=false" $name) }}
{{- end }}
{{- include "apiaudit.policy" (dict "root" . "events" "post-install,post-upgrade") }}
{{- end }}
{{- end }}
{{- end }}
