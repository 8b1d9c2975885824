import type { Cluster } from '../../evidence/cluster.js';
import { formatTime } from '../../text/duration.js';
import { sum } from '../../collections/sum.js';
import type { Draft } from '../rule.js';
import { atMostWarning, describeReplacement, describeStanding, type Standing } from '../standing.js';
import { couldBeControlPlane, type Counted } from './counters.js';

/** One finding for the requests to an API that no source can put a name to. */
export function unattributedFinding(standing: Standing, counted: readonly Counted[], cluster?: Cluster): Draft {
  const foreign = counted.filter(({ verb }) => !couldBeControlPlane(standing.api, verb, cluster));
  const shown = foreign.length > 0 ? foreign : counted;
  const watching = shown.some(({ openWatches }) => openWatches > 0) ? ' A watch is open now.' : '';
  const doubt = foreign.length > 0 ? '' : ' The control plane makes such calls too, and upgrades with the cluster.';
  return {
    ...standing.finding,
    severity: foreign.length > 0 ? standing.finding.severity : atMostWarning(standing.finding.severity),
    caller: {
      verbs: shown.map(({ verb }) => verb).sort(),
      requests: sum(shown.map(({ requests }) => requests)),
      lastSeen: formatTime(Math.max(...shown.map(({ by }) => by))),
    },
    sources: [...new Set(shown.flatMap(({ sources }) => sources))],
    message: `Something calls ${describeStanding(standing)}.${watching}${doubt}`,
    fix:
      foreign.length > 0
        ? adviceFor(standing)
        : 'Probably nothing. An audit log (--audit-log) shows whether anyone else calls it.',
  };
}

/** The gauge stays set until the server restarts, so on its own it says nothing about today. */
export function gaugeFinding(standing: Standing, source: string): Draft {
  return {
    ...standing.finding,
    severity: atMostWarning(standing.finding.severity),
    sources: [source],
    message: `Since the API server started, something has called ${describeStanding(standing)}. No counter shows when.`,
    fix: adviceFor(standing),
  };
}

function adviceFor(standing: Standing): string {
  const replacement = describeReplacement(standing);
  const move = replacement === undefined ? 'make it stop: the API has no successor' : `move it to ${replacement}`;
  return `Metrics name no caller. Find it in an audit log that covers these calls (--audit-log), then ${move}.`;
}
