# Generated from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apiauditpolicies.apiaudit.dev
spec:
  group: apiaudit.dev
  scope: Cluster
  names:
    kind: ApiAuditPolicy
    listKind: ApiAuditPolicyList
    plural: apiauditpolicies
    singular: apiauditpolicy
    shortNames:
      - aap
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Target
          type: string
          jsonPath: .status.targetVersion
        - name: Verdict
          type: string
          jsonPath: .status.verdict
        - name: Blockers
          type: integer
          jsonPath: .status.summary.blockers
        - name: Warnings
          type: integer
          jsonPath: .status.summary.warnings
        - name: Last audit
          type: date
          jsonPath: .status.generatedAt
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Audited")].reason
        - name: Safe through
          type: string
          jsonPath: .status.safeThrough
        - name: Upgrade
          type: string
          jsonPath: .status.upgrade.phase
        - name: Roll
          type: string
          jsonPath: .status.roll.phase
        - name: Roll health
          type: string
          jsonPath: .status.rollHealth.health
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="UpgradeReady")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                targetVersion:
                  default: next
                  description: '`next`, a Kubernetes release such as "1.32", or an OpenShift one such as "4.19".'
                  type: string
                  pattern: ^(next|v?[0-9]{1,2}\.[0-9]{1,3}(\.[0-9]+([-+][0-9A-Za-z.+-]+)?)?)$
                  anyOf:
                    - pattern: ^(next|v?[45]\.|v?1\.(1[5-9]|[2-9][0-9]|[0-9]{3}))
                interval:
                  default: 10m
                  description: Time between routine audits, which poll what cannot be watched; at least 1s. Durations take s, m, h and d.
                  not:
                    pattern: ^(0+[smhd])+$
                  type: string
                  pattern: ^([0-9]{1,6}[smhd]){1,4}$
                lookback:
                  default: 7d
                  description: How long a call counts; at most 35d, which covers monthly jobs.
                  not:
                    pattern: ^(0+[smhd])+$
                  type: string
                  pattern: ^([0-9]{1,6}[smhd]){1,4}$
                quietPeriod:
                  default: 1h
                  description: Silence on the old version before a caller counts as migrated.
                  type: string
                  pattern: ^([0-9]{1,6}[smhd]){1,4}$
                minObservation:
                  default: 0s
                  description: With calls watched for less than this, Ready becomes Unknown.
                  type: string
                  pattern: ^([0-9]{1,6}[smhd]){1,4}$
                settleTime:
                  type: string
                  pattern: ^([0-9]{1,6}[smhd]){1,4}$
                  description: How long a workload, node or drain may be in trouble during an upgrade before it is a finding; 5m if left out.
                teamLabel:
                  type: string
                  minLength: 1
                  maxLength: 512
                  description: Label read from the object, its owner or its namespace into each finding's team.
                owners:
                  maxItems: 500
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Id of one finding.
                      rule:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Name of a rule.
                      apiVersion:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: The old apiVersion, such as batch/v1beta1.
                      kind:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Kind of the object or of the API.
                      namespace:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Namespace of the object, or of the caller's workload.
                      name:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Name of the object, or of the caller's workload.
                      username:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: The authenticated or the impersonated user.
                      team:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: The team.
                    required:
                      - team
                  description: Teams for findings that have no team label, such as those on nodes. Matchers are a waiver's, and the first entry that matches wins. One with none matches all.
                suspend:
                  default: false
                  description: Stops audits. The last status stays.
                  type: boolean
                namespaces:
                  default:
                    include: []
                    exclude: []
                  description: Narrows the findings. Those without a namespace stay, unless only a Helm release that is left out has them.
                  type: object
                  properties:
                    include:
                      default: []
                      description: Globs of the namespaces to report on. Empty means all.
                      maxItems: 500
                      type: array
                      items:
                        type: string
                        maxLength: 253
                    exclude:
                      default: []
                      description: Globs of the namespaces to leave out.
                      maxItems: 500
                      type: array
                      items:
                        type: string
                        maxLength: 253
                disabledSources:
                  default: []
                  description: Sources to go without; never discovery or objects.
                  type: array
                  items:
                    type: string
                    enum:
                      - discovery
                      - objects
                      - helm
                      - components
                      - apiserverMetrics
                      - auditLog
                      - apiRequestCounts
                      - prometheus
                      - files
                      - rehearsal
                    not:
                      enum:
                        - discovery
                        - objects
                requiredSources:
                  default: []
                  description: Sources that count as Failed when Absent.
                  type: array
                  items:
                    type: string
                    enum:
                      - discovery
                      - objects
                      - helm
                      - components
                      - apiserverMetrics
                      - auditLog
                      - apiRequestCounts
                      - prometheus
                      - files
                      - rehearsal
                retiredApis:
                  default: []
                  description: Custom resource versions that the next add-on upgrade drops. Any use of one is a Blocker.
                  maxItems: 200
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        maxLength: 320
                        pattern: ^[a-z0-9.-]+\/[a-z0-9-]+$
                        description: The group and version that goes away.
                      kind:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: The kind. Left out, every kind in that version.
                      replacement:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: The apiVersion to move to.
                      keptInCrd:
                        type: boolean
                        description: "The CRD keeps the version, with `served: false`, so what is stored in it does no harm."
                    required:
                      - apiVersion
                addOns:
                  default: []
                  description: Add-ons for the rule add-on-support. One that matches an image takes the place of the built-in one.
                  maxItems: 200
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: What findings call it.
                      images:
                        minItems: 1
                        maxItems: 20
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: ^[^:@]+$
                        description: How the names of its images end, such as platform/billing-operator.
                      versions:
                        default: []
                        description: The Kubernetes releases that each version supports.
                        maxItems: 200
                        type: array
                        items:
                          type: object
                          properties:
                            version:
                              type: string
                              pattern: ^[0-9]{1,6}\.[0-9]{1,6}(\.[0-9]{1,6})?$
                              description: A minor version, such as "2.4". With a patch, the row holds from that patch on.
                            minKubernetes:
                              type: string
                              pattern: ^1\.[0-9]{1,3}$
                              description: First release that it supports.
                            maxKubernetes:
                              type: string
                              pattern: ^1\.[0-9]{1,3}$
                              description: Last release that it supports.
                          required:
                            - version
                      retired:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Marks it as no longer maintained, and says what to do.
                    required:
                      - name
                      - images
                    anyOf:
                      - required:
                          - retired
                      - properties:
                          versions:
                            minItems: 1
                waivers:
                  default: []
                  description: Accepted findings. A waiver needs one or more matchers, which are globs and must all match.
                  maxItems: 500
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Id of one finding.
                      rule:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Name of a rule.
                      apiVersion:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: The old apiVersion, such as batch/v1beta1.
                      kind:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Kind of the object or of the API.
                      namespace:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Namespace of the object, or of the caller's workload.
                      name:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Name of the object, or of the caller's workload.
                      username:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: The authenticated or the impersonated user.
                      release:
                        type: string
                        pattern: ^1\.[0-9]{1,3}$
                        description: Only findings that break in this release, such as "1.32".
                      callsBefore:
                        type: string
                        format: date-time
                        description: Only callers that have not called since this time.
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Why the risk is accepted.
                      owner:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Who answers for it. The alert on its expiry names them.
                      expires:
                        type: string
                        pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}$
                        format: date
                        description: Last day of the waiver, UTC, such as "2027-03-31".
                    required:
                      - reason
                    anyOf:
                      - required:
                          - id
                      - required:
                          - rule
                      - required:
                          - apiVersion
                      - required:
                          - kind
                      - required:
                          - namespace
                      - required:
                          - name
                      - required:
                          - username
              description: What to audit for. An empty spec audits for the next release.
            status:
              type: object
              properties:
                schemaVersion:
                  type: integer
                  description: "Version of this format: 1."
                generatedAt:
                  type: string
                  description: When the audit ran.
                auditedBy:
                  type: string
                  description: Version of apiaudit that made the report. Releases 0.1 and 0.2 did not say.
                cluster:
                  type: string
                  description: Name of the cluster.
                clusterVersion:
                  type: string
                  description: Kubernetes release that the cluster serves.
                supportEnds:
                  type: string
                  description: Last day of standard support for the cluster's release.
                supportedBy:
                  type: string
                  description: "Whose date that is: EKS, GKE, AKS, or else the Kubernetes project."
                targetVersion:
                  type: string
                  description: Kubernetes release that was judged.
                lookback:
                  type: string
                  description: How long a call counted.
                watchedOnlyFor:
                  type: string
                  description: For how long calls were watched, if that is less than the lookback.
                safeThrough:
                  type: string
                  description: Last release, up to the target, that the cluster is known to reach as it stands.
                verdict:
                  type: string
                  enum:
                    - Ready
                    - Blocked
                    - Unknown
                  description: Blocked by an unwaived Blocker; else Unknown if one could be hidden; else Ready.
                stale:
                  type: boolean
                  description: True when these findings are from an earlier audit, as the policy is stalled or suspended, or its last audit failed.
                upgrade:
                  type: object
                  properties:
                    from:
                      type: string
                      description: The release that the cluster was on.
                    to:
                      type: string
                      description: The release that it is moving to.
                    startedAt:
                      type: string
                      description: When the operator saw the first sign of it.
                    phase:
                      type: string
                      enum:
                        - ControlPlane
                        - Nodes
                        - Stalled
                        - Done
                      description: Done means that every API server and node has the release, whether or not they are healthy.
                    nodes:
                      type: object
                      properties:
                        upgraded:
                          type: integer
                          description: Nodes whose kubelet has the release.
                        total:
                          type: integer
                          description: All nodes.
                      required:
                        - upgraded
                        - total
                      description: How far the nodes have come.
                  required:
                    - from
                    - to
                    - startedAt
                    - phase
                    - nodes
                  description: The operator's account of the latest minor upgrade, from its first sign until the next begins.
                roll:
                  type: object
                  properties:
                    name:
                      type: string
                      description: Name of its ApiAuditRoll.
                    phase:
                      type: string
                      enum:
                        - ControlPlane
                        - Nodes
                        - Stalled
                        - Paused
                        - Done
                        - RolledBack
                      description: Paused after a day with no move. Done once no node of the old build is left, healthy or not.
                    health:
                      type: string
                      enum:
                        - Healthy
                        - Settling
                        - Failing
                        - Unknown
                      description: Whether a roll may go on. Settling while moved Pods or new nodes start; Unknown if they cannot be seen.
                    changes:
                      type: array
                      items:
                        type: object
                        properties:
                          what:
                            type: string
                            enum:
                              - controlPlane
                              - nodeImage
                              - osImage
                              - kernel
                              - runtime
                              - kubelet
                            description: What changes.
                          from:
                            type: string
                            description: Its old version.
                          to:
                            type: string
                            description: Its new version.
                          pools:
                            type: array
                            items:
                              type: string
                            description: The pools in which it does, where nodes name theirs.
                        required:
                          - what
                          - from
                          - to
                      description: What it changes.
                    nodes:
                      type: object
                      properties:
                        done:
                          type: integer
                          description: Nodes of the new build.
                        total:
                          type: integer
                          description: Those, and the nodes of the old.
                      required:
                        - done
                        - total
                      description: How far the nodes have come.
                    pools:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Empty for nodes in no pool.
                          done:
                            type: integer
                            description: Nodes of the new build.
                          total:
                            type: integer
                            description: Those, and the nodes of the old.
                        required:
                          - name
                          - done
                          - total
                      description: The same for each pool.
                    workloads:
                      type: object
                      properties:
                        ready:
                          type: integer
                          description: Workloads with a ready Pod there.
                        daemonSets:
                          type: integer
                          description: Those of them that run on every node.
                      required:
                        - ready
                        - daemonSets
                      description: What has run on the new build.
                    startedAt:
                      type: string
                      description: When the operator saw the first sign of it.
                    endedAt:
                      type: string
                      description: When it was Done or RolledBack.
                    recoveredAt:
                      type: string
                      description: When it last stopped Failing.
                  required:
                    - name
                    - phase
                    - health
                    - changes
                    - nodes
                    - pools
                    - workloads
                    - startedAt
                  description: The operator's account of the latest roll of the nodes or the control plane.
                rollHealth:
                  type: object
                  properties:
                    health:
                      type: string
                      enum:
                        - Healthy
                        - Settling
                        - Failing
                        - Unknown
                      description: Whether a roll may go on. Settling while moved Pods or new nodes start; Unknown if they cannot be seen.
                    reason:
                      type: string
                      description: What broke, or what it waits for.
                    waitingSince:
                      type: string
                      description: When the oldest of the things that it waits for began.
                  required:
                    - health
                    - reason
                  description: The operator's answer to whether the next node may be drained.
                kubeletVersions:
                  type: array
                  items:
                    type: string
                  description: The releases that the nodes' kubelets have. Only from the operator.
                addOns:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: Name of the add-on.
                      version:
                        type: string
                        description: Its version, if its image's tag or its chart gives one.
                      workload:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: Kind of the object.
                          namespace:
                            type: string
                            description: Its namespace, if it has one.
                          name:
                            type: string
                            description: Its name.
                        required:
                          - kind
                          - name
                        description: What runs it. For a chart in a file, the object that pins the chart.
                      state:
                        type: string
                        enum:
                          - Supported
                          - Unsupported
                          - NotJudged
                        description: Whether that version supports the target.
                      upgradedBy:
                        type: string
                        description: The provider or installer that upgrades it with the cluster. It is then not judged.
                    required:
                      - name
                      - workload
                      - state
                  description: Each add-on that was recognised.
                unknownBecause:
                  type: array
                  items:
                    type: string
                  description: Why the verdict is Unknown, or would be with no Blocker.
                notices:
                  type: array
                  items:
                    type: string
                  description: Expired or unused waivers, and limits of the evidence.
                urgentNotices:
                  type: array
                  items:
                    type: string
                  description: Those of the notices that are printed beside the verdict.
                notChecked:
                  type: array
                  items:
                    type: object
                    properties:
                      area:
                        type: string
                        description: What was not checked.
                      rule:
                        type: string
                        description: The rule that it limits, if it is only one.
                      reason:
                        type: string
                        description: Why not.
                      fix:
                        type: string
                        description: How to check it. Each line after the first is a shell command.
                    required:
                      - area
                      - reason
                      - fix
                  description: What the verdict does not cover.
                summary:
                  type: object
                  properties:
                    blockers:
                      type: integer
                      description: Unwaived Blockers.
                    warnings:
                      type: integer
                      description: Unwaived Warnings.
                    info:
                      type: integer
                      description: Unwaived Info findings.
                    waived:
                      type: integer
                      description: Findings under a waiver.
                  required:
                    - blockers
                    - warnings
                    - info
                    - waived
                  description: Counts of all findings.
                causes:
                  type: object
                  properties:
                    blockers:
                      type: integer
                      description: Causes of the Blockers.
                    warnings:
                      type: integer
                      description: Causes of the Warnings.
                  required:
                    - blockers
                    - warnings
                  description: How many entries the unwaived findings make, as all that share a cause are one.
                releases:
                  type: array
                  items:
                    type: object
                    properties:
                      release:
                        type: string
                        description: A Kubernetes release.
                      verdict:
                        type: string
                        enum:
                          - Ready
                          - Blocked
                          - Unknown
                        description: The verdict if that were the target.
                      blockers:
                        type: integer
                        description: Unwaived Blockers that break by then.
                      waivedBlockers:
                        type: integer
                        description: Waived ones.
                    required:
                      - release
                      - verdict
                      - blockers
                      - waivedBlockers
                  description: The answer for each release, from the cluster's own to the target.
                blockersOutOfScope:
                  type: integer
                  description: Blockers in the namespaces that the policy leaves out. They do not count.
                sources:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: Name of the source.
                      state:
                        type: string
                        enum:
                          - Ok
                          - Failed
                          - Absent
                          - Disabled
                        description: Failed may be partly so. Absent means not here or not configured.
                      message:
                        type: string
                        description: What it read, and what it cannot see.
                      scope:
                        type: array
                        items:
                          type: string
                        description: The namespaces or paths that it was told to read, if not all.
                      observedSince:
                        type: string
                        description: For a source of calls, since when it has been watching.
                      observedUntil:
                        type: string
                        description: For a source of calls, the latest moment that it covers.
                    required:
                      - name
                      - state
                      - message
                  description: What was and was not read.
                findings:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: Stays the same across audits, clusters, targets, severities and client versions.
                      rule:
                        type: string
                        description: Rule that found it. `apiaudit explain RULE` says more.
                      cause:
                        type: string
                        description: Which of its rule's problems this is, whatever the object. Findings are grouped and counted by it.
                      addOn:
                        type: string
                        description: The add-on that has to be upgraded.
                      severity:
                        type: string
                        enum:
                          - Blocker
                          - Warning
                          - Info
                        description: A Blocker breaks by the target, or was broken by the last upgrade.
                      brokenNow:
                        type: boolean
                        description: True when the failure has been seen, and is not only predicted. It is then a Blocker.
                      brokenSince:
                        type: string
                        description: When that failure began, where it is known.
                      failsRoll:
                        type: boolean
                        description: True when a roll or a drain broke it. Unless it is waived, the roll is Failing.
                      node:
                        type: string
                        description: The node on which it fails, or that it holds.
                      causedBy:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: Kind of the object.
                          group:
                            type: string
                            description: Its API group, if it is a custom resource.
                          namespace:
                            type: string
                            description: Its namespace, unless it is cluster-scoped.
                          name:
                            type: string
                            description: Its name.
                        required:
                          - kind
                          - name
                        description: The node or DaemonSet whose own failure takes it down.
                      api:
                        type: object
                        properties:
                          group:
                            type: string
                            description: API group; empty for the core group.
                          version:
                            type: string
                            description: Version within the group.
                          resource:
                            type: string
                            description: Plural name, as in URLs and RBAC rules.
                          kind:
                            type: string
                            description: Kind, when it is known.
                        required:
                          - group
                          - version
                          - resource
                        description: The API in question.
                      removedIn:
                        type: string
                        description: First Kubernetes release in which it no longer works.
                      breaksIn:
                        type: string
                        description: First Kubernetes release at which it breaks. Every Blocker has one.
                      overdue:
                        type: boolean
                        description: True when the cluster has reached that release.
                      cameTrue:
                        type: boolean
                        description: True when the operator saw that happen. It then blocks until it is fixed, through any further upgrade.
                      alreadyRemoved:
                        type: boolean
                        description: True when the cluster has lost it already.
                      replacement:
                        type: string
                        description: The apiVersion to move to.
                      fixableFrom:
                        type: string
                        description: First release that serves the replacement, when this cluster does not.
                      team:
                        type: string
                        description: Value of the policy's team label on the object, its owner or its namespace; failing that, from the policy's owners.
                      caller:
                        type: object
                        properties:
                          username:
                            type: string
                            description: Authenticated user. Left out when the source does not name one.
                          impersonatedUser:
                            type: string
                            description: User that it acted as.
                          userAgent:
                            type: string
                            description: User agent of its latest call.
                          verbs:
                            type: array
                            items:
                              type: string
                            description: Verbs that it used.
                          namespaces:
                            type: array
                            items:
                              type: string
                            description: Namespaces that its calls touched; at most 20 are listed.
                          unmigratedIn:
                            type: array
                            items:
                              type: string
                            description: Namespaces in which it has yet to use the replacement, once it has begun to; at most 20.
                          requests:
                            type: integer
                            description: Requests within the lookback.
                          firstSeen:
                            type: string
                            description: Time of the first known call.
                          lastSeen:
                            type: string
                            description: Time of the latest call.
                          lastFailed:
                            type: string
                            description: Time of the latest call that failed because the API is gone.
                          fallsBack:
                            type: boolean
                            description: True when that call was followed by one to the replacement that worked.
                          migrated:
                            type: boolean
                            description: True once it has moved to the replacement.
                          history:
                            type: object
                            properties:
                              start:
                                type: string
                                description: Start of the first step.
                              stepHours:
                                type: integer
                                description: Hours in each step.
                              requests:
                                type: array
                                items:
                                  type: integer
                                description: Requests in each step, oldest first.
                            required:
                              - start
                              - stepHours
                              - requests
                            description: Requests over time, in at most 24 steps that are the same for every caller in the report.
                        required:
                          - verbs
                          - requests
                        description: Who makes the calls.
                      object:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: Kind of the object.
                          group:
                            type: string
                            description: Its API group, if it is a custom resource.
                          namespace:
                            type: string
                            description: Its namespace, unless it is cluster-scoped.
                          name:
                            type: string
                            description: Its name.
                          pool:
                            type: string
                            description: Of a Node, the pool that its provider's labels name.
                        required:
                          - kind
                          - name
                        description: What the finding is about.
                      owner:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: Kind of the object.
                          group:
                            type: string
                            description: Its API group, if it is a custom resource.
                          namespace:
                            type: string
                            description: Its namespace, unless it is cluster-scoped.
                          name:
                            type: string
                            description: Its name.
                          image:
                            type: string
                            description: Image of its main container.
                          helmRelease:
                            type: string
                            description: Helm release that installed it.
                          argoApplication:
                            type: string
                            description: Argo CD Application that manages it.
                          fluxObject:
                            type: string
                            description: Flux object that manages it, as Kind/namespace/name.
                          olmOperator:
                            type: string
                            description: OLM ClusterServiceVersion that installed it.
                        required:
                          - kind
                          - name
                        description: Where the change has to be made.
                      location:
                        type: object
                        properties:
                          file:
                            type: string
                            description: Path of the file.
                          line:
                            type: integer
                            description: Line, counted from 1.
                        required:
                          - file
                          - line
                        description: Where it stands in a file.
                      sources:
                        type: array
                        items:
                          type: string
                        description: Sources that saw it.
                      confirmed:
                        type: boolean
                        description: True when a real server refused it too, in `apiaudit rehearse`.
                      message:
                        type: string
                        description: What is wrong.
                      fix:
                        type: string
                        description: What to do. Each line after the first is a shell command.
                      commands:
                        type: array
                        items:
                          type: array
                          items:
                            type: string
                        description: The commands in `fix`, as lists of arguments. Each runs only if the one before it succeeded.
                      pipedTo:
                        type: array
                        items:
                          type: string
                        description: The command that reads what the last of them prints.
                      nothingToDo:
                        type: boolean
                        description: True for Info that asks for no action.
                      laterSteps:
                        type: array
                        items:
                          type: object
                          properties:
                            before:
                              type: string
                              description: The release that it has to come before.
                            action:
                              type: string
                              description: What to do.
                          required:
                            - before
                            - action
                        description: Further upgrades of the same node or add-on, where one does not reach the target.
                      firstSeen:
                        type: string
                        description: When it was first found, as kept by the operator or carried over from a baseline.
                      change:
                        type: string
                        enum:
                          - new
                          - open
                        description: Open if the baseline had it too, unless it has become a Blocker since. Only with --baseline.
                      waiver:
                        type: object
                        properties:
                          reason:
                            type: string
                            description: Why it is accepted.
                          owner:
                            type: string
                            description: Who answers for it.
                          expires:
                            type: string
                            description: Last day of the waiver, UTC.
                        required:
                          - reason
                        description: The waiver that keeps it out of the verdict.
                    required:
                      - id
                      - rule
                      - severity
                      - sources
                      - message
                      - fix
                  description: What is broken now first, then by severity, and waived ones last, in a stable order.
                omittedFindings:
                  type: integer
                  description: "Findings that are counted but not listed: those of other teams, or those that did not fit in a status of 256 KiB."
                rollingTo:
                  type: string
                  description: What the roll that is under way, or that broke something here, changes. Only with -n.
                baselineAt:
                  type: string
                  description: When the baseline was made. Only with --baseline.
                unverified:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: Stays the same across audits, clusters, targets, severities and client versions.
                      rule:
                        type: string
                        description: Rule that found it. `apiaudit explain RULE` says more.
                      cause:
                        type: string
                        description: Which of its rule's problems this is, whatever the object. Findings are grouped and counted by it.
                      addOn:
                        type: string
                        description: The add-on that has to be upgraded.
                      severity:
                        type: string
                        enum:
                          - Blocker
                          - Warning
                          - Info
                        description: A Blocker breaks by the target, or was broken by the last upgrade.
                      brokenNow:
                        type: boolean
                        description: True when the failure has been seen, and is not only predicted. It is then a Blocker.
                      brokenSince:
                        type: string
                        description: When that failure began, where it is known.
                      failsRoll:
                        type: boolean
                        description: True when a roll or a drain broke it. Unless it is waived, the roll is Failing.
                      node:
                        type: string
                        description: The node on which it fails, or that it holds.
                      causedBy:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: Kind of the object.
                          group:
                            type: string
                            description: Its API group, if it is a custom resource.
                          namespace:
                            type: string
                            description: Its namespace, unless it is cluster-scoped.
                          name:
                            type: string
                            description: Its name.
                        required:
                          - kind
                          - name
                        description: The node or DaemonSet whose own failure takes it down.
                      api:
                        type: object
                        properties:
                          group:
                            type: string
                            description: API group; empty for the core group.
                          version:
                            type: string
                            description: Version within the group.
                          resource:
                            type: string
                            description: Plural name, as in URLs and RBAC rules.
                          kind:
                            type: string
                            description: Kind, when it is known.
                        required:
                          - group
                          - version
                          - resource
                        description: The API in question.
                      removedIn:
                        type: string
                        description: First Kubernetes release in which it no longer works.
                      breaksIn:
                        type: string
                        description: First Kubernetes release at which it breaks. Every Blocker has one.
                      overdue:
                        type: boolean
                        description: True when the cluster has reached that release.
                      cameTrue:
                        type: boolean
                        description: True when the operator saw that happen. It then blocks until it is fixed, through any further upgrade.
                      alreadyRemoved:
                        type: boolean
                        description: True when the cluster has lost it already.
                      replacement:
                        type: string
                        description: The apiVersion to move to.
                      fixableFrom:
                        type: string
                        description: First release that serves the replacement, when this cluster does not.
                      team:
                        type: string
                        description: Value of the policy's team label on the object, its owner or its namespace; failing that, from the policy's owners.
                      caller:
                        type: object
                        properties:
                          username:
                            type: string
                            description: Authenticated user. Left out when the source does not name one.
                          impersonatedUser:
                            type: string
                            description: User that it acted as.
                          userAgent:
                            type: string
                            description: User agent of its latest call.
                          verbs:
                            type: array
                            items:
                              type: string
                            description: Verbs that it used.
                          namespaces:
                            type: array
                            items:
                              type: string
                            description: Namespaces that its calls touched; at most 20 are listed.
                          unmigratedIn:
                            type: array
                            items:
                              type: string
                            description: Namespaces in which it has yet to use the replacement, once it has begun to; at most 20.
                          requests:
                            type: integer
                            description: Requests within the lookback.
                          firstSeen:
                            type: string
                            description: Time of the first known call.
                          lastSeen:
                            type: string
                            description: Time of the latest call.
                          lastFailed:
                            type: string
                            description: Time of the latest call that failed because the API is gone.
                          fallsBack:
                            type: boolean
                            description: True when that call was followed by one to the replacement that worked.
                          migrated:
                            type: boolean
                            description: True once it has moved to the replacement.
                          history:
                            type: object
                            properties:
                              start:
                                type: string
                                description: Start of the first step.
                              stepHours:
                                type: integer
                                description: Hours in each step.
                              requests:
                                type: array
                                items:
                                  type: integer
                                description: Requests in each step, oldest first.
                            required:
                              - start
                              - stepHours
                              - requests
                            description: Requests over time, in at most 24 steps that are the same for every caller in the report.
                        required:
                          - verbs
                          - requests
                        description: Who makes the calls.
                      object:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: Kind of the object.
                          group:
                            type: string
                            description: Its API group, if it is a custom resource.
                          namespace:
                            type: string
                            description: Its namespace, unless it is cluster-scoped.
                          name:
                            type: string
                            description: Its name.
                          pool:
                            type: string
                            description: Of a Node, the pool that its provider's labels name.
                        required:
                          - kind
                          - name
                        description: What the finding is about.
                      owner:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: Kind of the object.
                          group:
                            type: string
                            description: Its API group, if it is a custom resource.
                          namespace:
                            type: string
                            description: Its namespace, unless it is cluster-scoped.
                          name:
                            type: string
                            description: Its name.
                          image:
                            type: string
                            description: Image of its main container.
                          helmRelease:
                            type: string
                            description: Helm release that installed it.
                          argoApplication:
                            type: string
                            description: Argo CD Application that manages it.
                          fluxObject:
                            type: string
                            description: Flux object that manages it, as Kind/namespace/name.
                          olmOperator:
                            type: string
                            description: OLM ClusterServiceVersion that installed it.
                        required:
                          - kind
                          - name
                        description: Where the change has to be made.
                      location:
                        type: object
                        properties:
                          file:
                            type: string
                            description: Path of the file.
                          line:
                            type: integer
                            description: Line, counted from 1.
                        required:
                          - file
                          - line
                        description: Where it stands in a file.
                      sources:
                        type: array
                        items:
                          type: string
                        description: Sources that saw it.
                      confirmed:
                        type: boolean
                        description: True when a real server refused it too, in `apiaudit rehearse`.
                      message:
                        type: string
                        description: What is wrong.
                      fix:
                        type: string
                        description: What to do. Each line after the first is a shell command.
                      commands:
                        type: array
                        items:
                          type: array
                          items:
                            type: string
                        description: The commands in `fix`, as lists of arguments. Each runs only if the one before it succeeded.
                      pipedTo:
                        type: array
                        items:
                          type: string
                        description: The command that reads what the last of them prints.
                      nothingToDo:
                        type: boolean
                        description: True for Info that asks for no action.
                      laterSteps:
                        type: array
                        items:
                          type: object
                          properties:
                            before:
                              type: string
                              description: The release that it has to come before.
                            action:
                              type: string
                              description: What to do.
                          required:
                            - before
                            - action
                        description: Further upgrades of the same node or add-on, where one does not reach the target.
                      firstSeen:
                        type: string
                        description: When it was first found, as kept by the operator or carried over from a baseline.
                      change:
                        type: string
                        enum:
                          - new
                          - open
                        description: Open if the baseline had it too, unless it has become a Blocker since. Only with --baseline.
                      waiver:
                        type: object
                        properties:
                          reason:
                            type: string
                            description: Why it is accepted.
                          owner:
                            type: string
                            description: Who answers for it.
                          expires:
                            type: string
                            description: Last day of the waiver, UTC.
                        required:
                          - reason
                        description: The waiver that keeps it out of the verdict.
                    required:
                      - id
                      - rule
                      - severity
                      - sources
                      - message
                      - fix
                  description: Earlier findings that are not called fixed, as what showed them could not be checked this time.
                observedGeneration:
                  type: integer
                  description: Generation of the spec that was last handled.
                lastHandledAuditNow:
                  type: string
                  description: Value of the apiaudit.dev/audit-now annotation last acted on.
                leaseNamespace:
                  type: string
                  description: Namespace of the operator's Lease, `apiaudit`, which shows whether it is alive.
                memory:
                  type: object
                  properties:
                    builds:
                      type: array
                      items:
                        type: object
                        properties:
                          pool:
                            type: string
                            description: The pool that the node's labels name.
                          variant:
                            type: string
                            description: Its architecture and family of image. Builds are compared within a pool and variant.
                          kubelet:
                            type: string
                            description: Version of the kubelet.
                          osImage:
                            type: string
                            description: Name of the operating system.
                          kernel:
                            type: string
                            description: Version of the kernel.
                          runtime:
                            type: string
                            description: Version of the container runtime.
                          nodeImage:
                            type: string
                            description: The provider's name for the image.
                          role:
                            type: string
                            enum:
                              - old
                              - new
                            description: Its part in the latest roll.
                          candidateSince:
                            type: string
                            description: When it appeared with no roll. One begins if a drain moves Pods to it.
                        required:
                          - variant
                      description: The builds that each pool has had lately.
                    servers:
                      type: array
                      items:
                        type: string
                      description: The versions of the API servers before the latest roll changed them.
                    controlPlane:
                      type: object
                      properties:
                        from:
                          type: string
                          description: The version that the API servers had.
                        to:
                          type: string
                          description: The version that they are moving to.
                        after:
                          type: string
                          description: The change came after this time.
                        by:
                          type: string
                          description: When the last API server changed, as far as is known.
                        mixedAt:
                          type: string
                          description: When servers of both versions last answered.
                        revertedAt:
                          type: string
                          description: Since when only servers of the old version have answered.
                      required:
                        - from
                        - to
                        - after
                        - by
                      description: What the latest roll does to the API servers.
                    movedAt:
                      type: string
                      description: When the latest roll last moved.
                    changedNodes:
                      type: object
                      additionalProperties:
                        type: string
                      description: When nodes got a new build in place.
                    drains:
                      type: array
                      items:
                        type: object
                        properties:
                          node:
                            type: string
                            description: Its name.
                          since:
                            type: string
                            description: When it was cordoned. Missing if that was before the operator came.
                          heldSince:
                            type: string
                            description: Since when none of the Pods left on it may be evicted.
                          uncordonedAt:
                            type: string
                            description: When it was uncordoned.
                        required:
                          - node
                      description: The nodes that are cordoned, or were within settleTime.
                    moves:
                      type: array
                      items:
                        type: object
                        properties:
                          workload:
                            type: string
                            description: The workload, as `Kind namespace/name`.
                          since:
                            type: string
                            description: When the first of its Pods was displaced.
                          latest:
                            type: string
                            description: When the latest was.
                          node:
                            type: string
                            description: The node that it was on. Missing if that went between two leaders.
                          build:
                            type: string
                            description: That node's build.
                          drained:
                            type: boolean
                            description: The node was seen cordoned.
                          ready:
                            type: integer
                            description: How many ready Pods the workload has to have again.
                          templates:
                            type: array
                            items:
                              type: object
                              properties:
                                revision:
                                  type: string
                                  description: Its controller's name for it.
                                restartedAt:
                                  type: string
                                  description: When it was last restarted.
                                image:
                                  type: string
                                  description: Its main image.
                            description: What its ready Pods were made from.
                        required:
                          - workload
                          - since
                          - latest
                          - build
                          - ready
                          - templates
                      description: The workloads whose displaced Pods have yet to settle.
                    unhealthy:
                      type: array
                      items:
                        type: object
                        properties:
                          object:
                            type: string
                            description: The workload, node or APIService, as `Kind namespace/name`.
                          since:
                            type: string
                            description: When its trouble began.
                          lacksPods:
                            type: boolean
                            description: Its only trouble is too few Pods, with no reason given.
                          afterUpgradeTo:
                            type: string
                            description: "Set if its trouble belongs to a roll: the release that the cluster had then."
                          afterDrain:
                            type: boolean
                            description: Its trouble belongs to a drain outside any roll.
                          context:
                            type: string
                            description: Where and after what it began, in words.
                          node:
                            type: string
                            description: The node on which it fails.
                          reason:
                            type: string
                            description: How it fails, in words.
                          otherFailing:
                            type: integer
                            description: How many of its Pods were failing for some other cause.
                          severity:
                            type: string
                            enum:
                              - Blocker
                              - Warning
                              - Info
                            description: Set once it has been reported.
                          healthySince:
                            type: string
                            description: Since when it has been healthy again.
                        required:
                          - object
                          - since
                      description: What is in trouble, or was a moment ago.
                    omittedUnhealthy:
                      type: integer
                      description: How many of those did not fit.
                    omitted:
                      type: array
                      items:
                        type: object
                        properties:
                          rule:
                            type: string
                            description: Their rule.
                          severity:
                            type: string
                            enum:
                              - Blocker
                              - Warning
                              - Info
                            description: Their severity.
                          breaksIn:
                            type: string
                            description: Their deadline.
                          namespace:
                            type: string
                            description: Their namespace.
                          team:
                            type: string
                            description: Their team.
                          firstSeen:
                            type: string
                            description: When they were first found.
                          brokenNow:
                            type: boolean
                            description: Whether they are broken now.
                          waived:
                            type: boolean
                            description: Whether they are waived.
                          ids:
                            type: string
                            description: Their ids, with spaces between.
                        required:
                          - rule
                          - severity
                          - ids
                      description: What the metrics and `firstSeen` need of the findings that neither this status nor an ApiAuditReport lists.
                    kubelets:
                      type: object
                      additionalProperties:
                        type: integer
                      description: Stored by 0.3, and dropped at the next audit.
                    cordoned:
                      type: array
                      items:
                        type: string
                      description: Stored by 0.3, and dropped at the next audit.
                    lastAuditBefore:
                      type: string
                      description: Stored by 0.3, and dropped at the next audit.
                    serversDifferedAt:
                      type: string
                      description: Stored by 0.3, and dropped at the next audit.
                    rolledBackSince:
                      type: string
                      description: Stored by 0.3, and dropped at the next audit.
                    oldestKubelet:
                      type: string
                      description: Stored by 0.3, and dropped at the next audit.
                    roll:
                      type: object
                      properties:
                        since:
                          type: string
                          description: Stored by 0.3, and dropped at the next audit.
                        until:
                          type: string
                          description: Stored by 0.3, and dropped at the next audit.
                      required:
                        - since
                        - until
                      description: Stored by 0.3, and dropped at the next audit.
                    drain:
                      type: object
                      properties:
                        pods:
                          type: integer
                          description: Stored by 0.3, and dropped at the next audit.
                        since:
                          type: string
                          description: Stored by 0.3, and dropped at the next audit.
                      required:
                        - pods
                        - since
                      description: Stored by 0.3, and dropped at the next audit.
                  description: What the operator remembers in order to follow a roll. It is not for scripts.
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Audited, UpgradeReady, RollHealthy or Stalled.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        description: The cause, as one word.
                      message:
                        type: string
                        description: The cause, for people.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                      observedGeneration:
                        type: integer
                        description: Generation of the spec that it describes.
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  description: "Audited: the last audit ran. UpgradeReady: the verdict. RollHealthy: a roll may go on. Stalled: the policy is invalid."
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
              description: The latest report.
          description: Asks whether this cluster survives an upgrade, and holds the answer.
