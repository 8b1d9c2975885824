import * as z from 'zod';
import { SEVERITIES, VERDICTS, type SOURCE_NAMES } from './enums.js';
import { amount, flag, list, text } from './fields.js';
import { rollHealthSchema, rollSchema, upgradeSchema } from './roll.js';

export type SourceName = (typeof SOURCE_NAMES)[number];
export type Severity = (typeof SEVERITIES)[number];
export type Verdict = (typeof VERDICTS)[number];

const apiSchema = z.object({
  group: text('API group; empty for the core group.'),
  version: text('Version within the group.'),
  resource: text('Plural name, as in URLs and RBAC rules.'),
  kind: text('Kind, when it is known.').optional(),
});

const objectSchema = z.object({
  kind: text('Kind of the object.'),
  group: text('Its API group, if it is a custom resource.').optional(),
  namespace: text('Its namespace, unless it is cluster-scoped.').optional(),
  name: text('Its name.'),
});

const ownerSchema = objectSchema.extend({
  image: text('Image of its main container.').optional(),
  helmRelease: text('Helm release that installed it.').optional(),
  argoApplication: text('Argo CD Application that manages it.').optional(),
  fluxObject: text('Flux object that manages it, as Kind/namespace/name.').optional(),
  olmOperator: text('OLM ClusterServiceVersion that installed it.').optional(),
});

const callerSchema = z.object({
  username: text('Authenticated user. Left out when the source does not name one.').optional(),
  impersonatedUser: text('User that it acted as.').optional(),
  userAgent: text('User agent of its latest call.').optional(),
  verbs: list(z.string(), 'Verbs that it used.'),
  namespaces: list(z.string(), 'Namespaces that its calls touched; at most 20 are listed.').optional(),
  unmigratedIn: list(
    z.string(),
    'Namespaces in which it has yet to use the replacement, once it has begun to; at most 20.',
  ).optional(),
  requests: amount('Requests within the lookback.'),
  firstSeen: text('Time of the first known call.').optional(),
  lastSeen: text('Time of the latest call.').optional(),
  lastFailed: text('Time of the latest call that failed because the API is gone.').optional(),
  fallsBack: flag('True when that call was followed by one to the replacement that worked.').optional(),
  migrated: flag('True once it has moved to the replacement.').optional(),
  history: z
    .object({
      start: text('Start of the first step.'),
      stepHours: amount('Hours in each step.'),
      requests: list(z.number().int(), 'Requests in each step, oldest first.'),
    })
    .describe('Requests over time, in at most 24 steps that are the same for every caller in the report.')
    .optional(),
});

const findingSchema = z.object({
  id: text('Stays the same across audits, clusters, targets, severities and client versions.'),
  rule: text('Rule that found it. `apiaudit explain RULE` says more.'),
  cause: text(
    "Which of its rule's problems this is, whatever the object. Findings are grouped and counted by it.",
  ).optional(),
  addOn: text('The add-on that has to be upgraded.').optional(),
  severity: z.enum(SEVERITIES).describe('A Blocker breaks by the target, or was broken by the last upgrade.'),
  brokenNow: flag('True when the failure has been seen, and is not only predicted. It is then a Blocker.').optional(),
  brokenSince: text('When that failure began, where it is known.').optional(),
  failsRoll: flag('True when a roll or a drain broke it. Unless it is waived, the roll is Failing.').optional(),
  node: text('The node on which it fails, or that it holds.').optional(),
  causedBy: objectSchema.describe('The node or DaemonSet whose own failure takes it down.').optional(),
  api: apiSchema.describe('The API in question.').optional(),
  removedIn: text('First Kubernetes release in which it no longer works.').optional(),
  breaksIn: text('First Kubernetes release at which it breaks. Every Blocker has one.').optional(),
  overdue: flag('True when the cluster has reached that release.').optional(),
  cameTrue: flag(
    'True when the operator saw that happen. It then blocks until it is fixed, through any further upgrade.',
  ).optional(),
  alreadyRemoved: flag('True when the cluster has lost it already.').optional(),
  replacement: text('The apiVersion to move to.').optional(),
  fixableFrom: text('First release that serves the replacement, when this cluster does not.').optional(),
  team: text(
    "Value of the policy's team label on the object, its owner or its namespace; failing that, from the policy's owners.",
  ).optional(),
  caller: callerSchema.describe('Who makes the calls.').optional(),
  object: objectSchema
    .extend({ pool: text("Of a Node, the pool that its provider's labels name.").optional() })
    .describe('What the finding is about.')
    .optional(),
  owner: ownerSchema.describe('Where the change has to be made.').optional(),
  location: z
    .object({ file: text('Path of the file.'), line: amount('Line, counted from 1.') })
    .describe('Where it stands in a file.')
    .optional(),
  sources: list(z.string(), 'Sources that saw it.'),
  confirmed: flag('True when a real server refused it too, in `apiaudit rehearse`.').optional(),
  message: text('What is wrong.'),
  fix: text('What to do. Each line after the first is a shell command.'),
  commands: list(
    z.array(z.string()),
    'The commands in `fix`, as lists of arguments. Each runs only if the one before it succeeded.',
  ).optional(),
  pipedTo: list(z.string(), 'The command that reads what the last of them prints.').optional(),
  nothingToDo: flag('True for Info that asks for no action.').optional(),
  laterSteps: z
    .array(z.object({ before: text('The release that it has to come before.'), action: text('What to do.') }))
    .describe('Further upgrades of the same node or add-on, where one does not reach the target.')
    .optional(),
  firstSeen: text('When it was first found, as kept by the operator or carried over from a baseline.').optional(),
  change: z
    .enum(['new', 'open'])
    .describe('Open if the baseline had it too, unless it has become a Blocker since. Only with --baseline.')
    .optional(),
  waiver: z
    .object({
      reason: text('Why it is accepted.'),
      owner: text('Who answers for it.').optional(),
      expires: text('Last day of the waiver, UTC.').optional(),
    })
    .describe('The waiver that keeps it out of the verdict.')
    .optional(),
});

const sourceStatusSchema = z.object({
  name: text('Name of the source.'),
  state: z
    .enum(['Ok', 'Failed', 'Absent', 'Disabled'])
    .describe('Failed may be partly so. Absent means not here or not configured.'),
  message: text('What it read, and what it cannot see.'),
  scope: list(z.string(), 'The namespaces or paths that it was told to read, if not all.').optional(),
  observedSince: text('For a source of calls, since when it has been watching.').optional(),
  observedUntil: text('For a source of calls, the latest moment that it covers.').optional(),
});

const notCheckedSchema = z.object({
  area: text('What was not checked.'),
  rule: text('The rule that it limits, if it is only one.').optional(),
  reason: text('Why not.'),
  fix: text('How to check it. Each line after the first is a shell command.'),
});

const addOnStatusSchema = z.object({
  name: text('Name of the add-on.'),
  version: text("Its version, if its image's tag or its chart gives one.").optional(),
  workload: z
    .object({
      kind: text('Kind of the object.'),
      namespace: text('Its namespace, if it has one.').optional(),
      name: text('Its name.'),
    })
    .describe('What runs it. For a chart in a file, the object that pins the chart.'),
  state: z.enum(['Supported', 'Unsupported', 'NotJudged']).describe('Whether that version supports the target.'),
  upgradedBy: text('The provider or installer that upgrades it with the cluster. It is then not judged.').optional(),
});

const releaseSchema = z.object({
  release: text('A Kubernetes release.'),
  verdict: z.enum(VERDICTS).describe('The verdict if that were the target.'),
  blockers: amount('Unwaived Blockers that break by then.'),
  waivedBlockers: amount('Waived ones.'),
});

const leftOutSchema = z.object({
  kind: z
    .enum(['Chart', 'Overlay', 'Deployment', 'RemoteChart', 'RemoteBase', 'Schema', 'Template', 'Object'])
    .describe(
      'A Deployment is what an object of Argo CD or Flux deploys, a Schema is that of Helm values, and an Object is a file of objects with no kind.',
    ),
  name: text('Its path, name or URL.'),
  reason: text('Why it was left out.'),
  file: text('The file or overlay that names it.').optional(),
});

const filesSchema = z.object({
  workloads: z
    .array(objectSchema.extend({ file: text('The file or template that it comes from.').optional() }))
    .describe('The workloads that were judged, once for each time that they were rendered.'),
  leftOut: list(leftOutSchema, 'The charts, overlays and sources that were not seen.'),
});

export const reportSchema = z.object({
  schemaVersion: amount('Version of this format: 1.'),
  generatedAt: text('When the audit ran.'),
  auditedBy: text('Version of apiaudit that made the report. Releases 0.1 and 0.2 did not say.').optional(),
  cluster: text('Name of the cluster.').optional(),
  clusterVersion: text('Kubernetes release that the cluster serves.').optional(),
  supportEnds: text("Last day of standard support for the cluster's release.").optional(),
  supportedBy: text('Whose date that is: EKS, GKE, AKS, or else the Kubernetes project.').optional(),
  targetVersion: text('Kubernetes release that was judged.'),
  lookback: text('How long a call counted.').optional(),
  watchedOnlyFor: text('For how long calls were watched, if that is less than the lookback.').optional(),
  safeThrough: text('Last release, up to the target, that the cluster is known to reach as it stands.').optional(),
  verdict: z
    .enum(VERDICTS)
    .describe('Blocked by an unwaived Blocker; else Unknown if one could be hidden; else Ready.'),
  stale: flag(
    'True when these findings are from an earlier audit, as the policy is stalled or suspended, or its last audit failed.',
  ).optional(),
  upgrade: upgradeSchema
    .describe("The operator's account of the latest minor upgrade, from its first sign until the next begins.")
    .optional(),
  roll: rollSchema.describe("The operator's account of the latest roll of the nodes or the control plane.").optional(),
  rollHealth: rollHealthSchema.describe("The operator's answer to whether the next node may be drained.").optional(),
  kubeletVersions: list(z.string(), "The releases that the nodes' kubelets have. Only from the operator.").optional(),
  addOns: list(addOnStatusSchema, 'Each add-on that was recognised.').optional(),
  unknownBecause: list(z.string(), 'Why the verdict is Unknown, or would be with no Blocker.').optional(),
  notices: list(z.string(), 'Expired or unused waivers, and limits of the evidence.').optional(),
  urgentNotices: list(z.string(), 'Those of the notices that are printed beside the verdict.').optional(),
  notChecked: list(notCheckedSchema, 'What the verdict does not cover.').optional(),
  files: filesSchema.describe('How much of a repository was seen. Only from `check`.').optional(),
  summary: z
    .object({
      blockers: amount('Unwaived Blockers.'),
      warnings: amount('Unwaived Warnings.'),
      info: amount('Unwaived Info findings.'),
      waived: amount('Findings under a waiver.'),
    })
    .describe('Counts of all findings.'),
  causes: z
    .object({ blockers: amount('Causes of the Blockers.'), warnings: amount('Causes of the Warnings.') })
    .describe('How many entries the unwaived findings make, as all that share a cause are one.')
    .optional(),
  releases: list(releaseSchema, "The answer for each release, from the cluster's own to the target.").optional(),
  blockersOutOfScope: amount('Blockers in the namespaces that the policy leaves out. They do not count.').optional(),
  sources: list(sourceStatusSchema, 'What was and was not read.'),
  findings: list(findingSchema, 'What is broken now first, then by severity, and waived ones last, in a stable order.'),
  team: text('The only team whose findings are listed. Only with --team.').optional(),
  omittedFindings: amount(
    'Findings that are counted but not listed: those of other teams, or those that did not fit in a status of 256 KiB.',
  ).optional(),
  namespace: text('The only namespace that is listed and counted. Only with -n.').optional(),
  rollingTo: text('What the roll that is under way, or that broke something here, changes. Only with -n.').optional(),
  baselineAt: text('When the baseline was made. Only with --baseline.').optional(),
  baselineCluster: text('Set when the baseline is of another cluster.').optional(),
  fixed: list(findingSchema, 'Findings of the baseline that are gone. Only with --baseline.').optional(),
  unverified: list(
    findingSchema,
    'Earlier findings that are not called fixed, as what showed them could not be checked this time.',
  ).optional(),
});

export type Report = z.infer<typeof reportSchema>;
export type Finding = z.infer<typeof findingSchema>;
export type SourceStatus = z.infer<typeof sourceStatusSchema>;
export type NotChecked = z.infer<typeof notCheckedSchema>;
export type AddOnStatus = z.infer<typeof addOnStatusSchema>;
export type FilesSeen = z.infer<typeof filesSchema>;
export type LeftOut = z.infer<typeof leftOutSchema>;
export type ObjectRef = z.infer<typeof objectSchema>;
export type Owner = z.infer<typeof ownerSchema>;
export type Caller = z.infer<typeof callerSchema>;
export type Location = NonNullable<Finding['location']>;
