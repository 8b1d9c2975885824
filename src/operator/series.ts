import { ROLL_HEALTHS, ROLL_PHASES, UPGRADE_PHASES, VERDICTS } from '../api/enums.js';
import { hopsOf, isBlocking, isBrokenNow, namespaceOf } from '../api/finding.js';
import type { Finding, Report, Verdict } from '../api/report.js';
import { expiryOf, type Settings } from '../api/settings.js';
import { formatRelease, parseRelease } from '../catalog/release.js';
import { hopOf } from '../rules/traits.js';
import { SECOND } from '../text/duration.js';
import { printable } from '../text/escape.js';
import { groupBy } from '../collections/group-by.js';
import { truncate } from '../text/prose.js';

const API = ['group', 'version', 'resource', 'removed_in', 'username'] as const;
const ROUTING = ['finding_namespace', 'team'] as const;

/** The gauges that each policy has. All carry the label `policy` too, and docs/metrics.md is generated from this. */
export const POLICY_GAUGES = {
  apiaudit_verdict: { labels: ['target_version', 'verdict'], help: '1 for the current verdict, 0 for the others.' },
  apiaudit_cluster_info: {
    labels: ['cluster_version', 'target_version', 'safe_through'],
    help: "Always 1. The labels give the cluster's release, the target, and the last release that it is known to reach.",
  },
  apiaudit_blockers: {
    labels: ['breaks_in'],
    help: 'Unwaived Blockers, by the first release at which they break. Each release up to the target has a series.',
  },
  apiaudit_release_reachable: {
    labels: ['release'],
    help: 'For each release up to the target, 1 if the cluster is known to reach it as it stands, and otherwise 0.',
  },
  apiaudit_support_end_timestamp_seconds: {
    labels: ['supported_by'],
    help: "When standard support for the cluster's release ends. There is no series for a release with no known date.",
  },
  apiaudit_findings: { labels: ['rule', 'severity', ...ROUTING], help: 'Unwaived findings.' },
  apiaudit_broken_now: { labels: ['rule', 'severity', ...ROUTING], help: 'Those of them whose failure has been seen.' },
  apiaudit_findings_by_deadline: {
    labels: ['rule', 'severity', 'breaks_in', ...ROUTING],
    help: 'Unwaived Blockers and Warnings, with the release at which they break, if they have one.',
  },
  apiaudit_findings_stale: {
    labels: [],
    help: '1 while the findings are those of an earlier audit, as the policy is stalled or its last audit failed.',
  },
  apiaudit_upgrade_phase: {
    labels: ['from', 'to', 'phase'],
    help: '1 for the phase of the latest upgrade, 0 for the others. There is no series until an upgrade has been seen.',
  },
  apiaudit_upgrade_nodes: { labels: ['state'], help: 'Nodes that are upgraded, and nodes that are old.' },
  apiaudit_upgrade_start_timestamp_seconds: { labels: [], help: 'When that upgrade was first seen.' },
  apiaudit_roll_health: { labels: ['health'], help: '1 for the answer to whether a roll may go on, 0 for the others.' },
  apiaudit_roll_phase: {
    labels: ['roll', 'phase'],
    help: '1 for the phase of the latest roll, 0 for the others. There is no series until a roll has been seen.',
  },
  apiaudit_roll_info: {
    labels: ['what', 'from', 'to'],
    help: 'Always 1, for each thing that the latest roll changes.',
  },
  apiaudit_roll_nodes: { labels: ['state'], help: 'Nodes of that roll that are done, and nodes that are old.' },
  apiaudit_roll_start_timestamp_seconds: { labels: [], help: 'When that roll was first seen.' },
  apiaudit_deprecated_api_requests: {
    labels: API,
    help: 'Requests within the lookback. Past the 100 busiest series the username is "other"; it is empty when no source names one.',
  },
  apiaudit_blocking_caller: {
    labels: [...API, ...ROUTING],
    help: '1 for each caller with an unwaived Blocker; capped in the same way.',
  },
  apiaudit_removed_api_last_failure_timestamp_seconds: {
    labels: [...API, ...ROUTING],
    help: 'When an unwaived caller last failed on an API that is already removed; capped in the same way.',
  },
  apiaudit_waiver_expiry_timestamp_seconds: {
    labels: ['owner'],
    help: "When the next of each owner's waivers in force expires.",
  },
  apiaudit_source_up: {
    labels: ['source'],
    help: '1 for a source that is Ok, 0 for one that Failed. Absent and Disabled ones have no series.',
  },
  apiaudit_last_success_timestamp_seconds: { labels: [], help: 'When an audit last ran to its end.' },
  apiaudit_audit_duration_seconds: { labels: [], help: 'How long that audit took.' },
  apiaudit_audit_interval_seconds: { labels: [], help: "The policy's interval." },
  apiaudit_policy_stalled: { labels: ['reason'], help: '1 while the policy is invalid or its target has passed.' },
} as const satisfies Record<string, { labels: readonly string[]; help: string }>;

export interface GaugeSample {
  readonly labels?: Readonly<Record<string, string>>;
  readonly value: number;
}

export type Series = Partial<Record<keyof typeof POLICY_GAUGES, readonly GaugeSample[]>>;

const CALLER_SERIES = 100;

export function verdictSeries(targetVersion: string, current: Verdict): GaugeSample[] {
  return oneOf('verdict', VERDICTS, current, { target_version: targetVersion });
}

export function seriesOf(report: Report, settings: Settings, duration?: number): Series {
  const now = Date.parse(report.generatedAt);
  const open = report.findings.filter(({ waiver }) => !waiver);
  const callers = (findings: readonly Finding[]): Finding[] => findings.filter(({ caller }) => caller);
  const routed = (finding: Finding, value: number): GaugeSample => ({
    labels: { ...apiLabels(finding), ...routingLabels(finding) },
    value,
  });
  const counted = (findings: readonly Finding[], more?: (finding: Finding) => object): GaugeSample[] =>
    merged(
      findings.map((one) => ({
        labels: { rule: one.rule, severity: one.severity, ...more?.(one), ...routingLabels(one) },
        value: 1,
      })),
      add,
    );
  const blocking = callers(open).flatMap((finding) => (finding.severity === 'Blocker' ? routed(finding, 1) : []));
  const failing = open.flatMap((finding) => {
    const failed = finding.severity === 'Info' || finding.caller?.fallsBack ? undefined : finding.caller?.lastFailed;
    return failed === undefined ? [] : routed(finding, Date.parse(failed) / SECOND);
  });
  const expiries = settings.waivers
    .filter((waiver) => waiver.expires !== undefined && expiryOf(waiver) > now)
    .map((waiver) => ({
      labels: waiver.owner === undefined ? undefined : { owner: labelValue(waiver.owner) },
      value: expiryOf(waiver) / SECOND,
    }));
  return {
    apiaudit_verdict: verdictSeries(report.targetVersion, report.verdict),
    ...progressSeries(report),
    ...upgradeSeries(report),
    ...rollSeries(report),
    apiaudit_findings: counted(open),
    apiaudit_findings_by_deadline: counted(
      open.filter(({ severity }) => severity !== 'Info'),
      ({ breaksIn = '' }) => ({ breaks_in: breaksIn }),
    ),
    apiaudit_broken_now: counted(open.filter(isBrokenNow)),
    apiaudit_findings_stale: [{ value: Number(report.stale ?? false) }],
    apiaudit_deprecated_api_requests: capped(
      callers(report.findings).map((finding) => ({ labels: apiLabels(finding), value: finding.caller?.requests ?? 0 })),
      add,
    ),
    apiaudit_blocking_caller: capped(blocking, Math.max),
    apiaudit_removed_api_last_failure_timestamp_seconds: capped(failing, Math.max),
    apiaudit_waiver_expiry_timestamp_seconds: merged(expiries, Math.min),
    apiaudit_source_up: report.sources
      .filter(({ state }) => state === 'Ok' || state === 'Failed')
      .map(({ name, state }) => ({ labels: { source: name }, value: Number(state === 'Ok') })),
    apiaudit_last_success_timestamp_seconds: [{ value: now / SECOND }],
    apiaudit_audit_duration_seconds: duration === undefined ? [] : [{ value: Math.round(duration) / SECOND }],
    apiaudit_audit_interval_seconds: [{ value: settings.interval / SECOND }],
  };
}

function progressSeries(report: Report): Series {
  const { clusterVersion = '', targetVersion, safeThrough = '', supportEnds, supportedBy = '' } = report;
  const versions = { cluster_version: clusterVersion, target_version: targetVersion, safe_through: safeThrough };
  const hops = hopsOf(report);
  const blockers = groupBy(report.findings.filter(isBlocking), (finding) => hopOf(finding, hops));
  return {
    apiaudit_cluster_info: [{ labels: versions, value: 1 }],
    apiaudit_blockers: hops.map((hop) => ({
      labels: { breaks_in: formatRelease(hop) },
      value: blockers.get(hop)?.length ?? 0,
    })),
    apiaudit_release_reachable: hops.map((hop) => ({
      labels: { release: formatRelease(hop) },
      value: Number(hop <= (parseRelease(safeThrough) ?? 0)),
    })),
    apiaudit_support_end_timestamp_seconds:
      supportEnds === undefined
        ? []
        : [{ labels: { supported_by: supportedBy }, value: Date.parse(supportEnds) / SECOND }],
  };
}

function upgradeSeries({ upgrade }: Report): Series {
  if (!upgrade) return {};
  const { from, to, nodes, startedAt } = upgrade;
  return {
    apiaudit_upgrade_phase: oneOf('phase', UPGRADE_PHASES, upgrade.phase, { from, to }),
    apiaudit_upgrade_nodes: [
      { labels: { state: 'upgraded' }, value: nodes.upgraded },
      { labels: { state: 'old' }, value: nodes.total - nodes.upgraded },
    ],
    apiaudit_upgrade_start_timestamp_seconds: [{ value: Date.parse(startedAt) / SECOND }],
  };
}

function rollSeries({ roll, rollHealth }: Report): Series {
  const health = oneOf('health', ROLL_HEALTHS, rollHealth?.health);
  if (!roll) return rollHealth ? { apiaudit_roll_health: health } : {};
  const { name, changes, nodes, startedAt } = roll;
  return {
    apiaudit_roll_health: health,
    apiaudit_roll_phase: oneOf('phase', ROLL_PHASES, roll.phase, { roll: name }),
    apiaudit_roll_info: changes.map(({ what, from, to }) => ({
      labels: { what, from: labelValue(from), to: labelValue(to) },
      value: 1,
    })),
    apiaudit_roll_nodes: [
      { labels: { state: 'done' }, value: nodes.done },
      { labels: { state: 'old' }, value: nodes.total - nodes.done },
    ],
    apiaudit_roll_start_timestamp_seconds: [{ value: Date.parse(startedAt) / SECOND }],
  };
}

/** 1 for the current state, and 0 for each of the others. */
function oneOf(label: string, states: readonly string[], current?: string, others?: object): GaugeSample[] {
  return states.map((state) => ({ labels: { ...others, [label]: state }, value: Number(state === current) }));
}

type Combine = (left: number, right: number) => number;

const add: Combine = (left, right) => left + right;

function merged(samples: readonly GaugeSample[], combine: Combine): GaugeSample[] {
  return [...groupBy(samples, ({ labels }) => JSON.stringify(labels)).values()].map((same) => ({
    labels: same[0].labels,
    value: same.map(({ value }) => value).reduce((total, value) => combine(total, value)),
  }));
}

function capped(samples: readonly GaugeSample[], combine: Combine): GaugeSample[] {
  const ranked = merged(samples, combine).sort((left, right) => right.value - left.value);
  const folded = ranked
    .slice(CALLER_SERIES)
    .map(({ labels, value }) => ({ labels: { ...labels, username: 'other' }, value }));
  return merged([...ranked.slice(0, CALLER_SERIES), ...folded], combine);
}

function apiLabels({ api, removedIn = '', caller }: Finding): Record<string, string> {
  const { group = '', version = '', resource = '' } = api ?? {};
  return { group, version, resource, removed_in: removedIn, username: labelValue(caller?.username) };
}

function routingLabels(finding: Finding): Record<string, string> {
  return { finding_namespace: labelValue(namespaceOf(finding)), team: labelValue(finding.team) };
}

function labelValue(text = ''): string {
  return truncate(printable(text), 256);
}
