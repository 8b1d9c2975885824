import PQueue from 'p-queue';
import { apiName, apiVersionOf, listPathOf, resourceName } from '../../catalog/api-id.js';
import { sum } from '../../collections/sum.js';
import { messageOf } from '../../errors.js';
import { OWN_LIST_MARKER } from '../../evidence/calls.js';
import { needsWholeObject } from '../../evidence/collect/kinds.js';
import { mergeFacts, type Facts, type Gap, type Reading } from '../../evidence/evidence.js';
import type { Node } from '../../evidence/nodes.js';
import type { Crd } from '../../evidence/objects.js';
import { outdatedAmong } from '../../evidence/outdated-versions.js';
import { hasStatus } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { METADATA_FOR_RULES, objectsForRules } from '../../kube/list.js';
import { Mirror, type MirrorChange, type Round } from '../../kube/mirror.js';
import { SECOND } from '../../text/duration.js';
import { count, listOf } from '../../text/prose.js';
import { describeUnwatched, factReducer, MirrorSet, type Criteria } from '../mirrors.js';
import { PodEvents } from './pod-events.js';
import { CRD_LIST, planLists, type PlanInput, type PlannedList } from './plan.js';

const CONCURRENT_LISTS = 4;
// One definition can be a megabyte of schema.
const CRD_PAGE_SIZE = 25;
/** A roll shows in these, and a gate has to know within seconds that the operator has seen its drain. */
const CLOSELY_WATCHED = new Set(['nodes', 'pods']);
const SHORT_WATCH = 3 * SECOND;

export interface ObjectEvents {
  readonly onProgress: (objects: number) => void;
  /** With it, objects are watched. */
  readonly onChange?: (change: MirrorChange | 'crds') => void;
}

interface Resource {
  readonly name: string;
  readonly list: PlannedList;
  readonly mirror: Mirror<Partial<Facts>>;
}

/** The `objects` source. It reads CRDs first, because they decide what else is worth reading. */
export class ObjectSource {
  readonly #client: KubeClient;
  readonly #events: ObjectEvents;
  readonly #podEvents: PodEvents;
  readonly #mirrors = new MirrorSet<Partial<Facts>>();
  readonly #lists = new PQueue({ concurrency: CONCURRENT_LISTS });
  /** The CRDs come first. */
  #resources: Resource[] = [];

  constructor(client: KubeClient, events: ObjectEvents) {
    this.#client = client;
    this.#events = events;
    this.#podEvents = new PodEvents(client);
  }

  get watchesCrds(): boolean {
    return this.#resources[0]?.mirror.isWatched ?? false;
  }

  /** Up to when nodes and Pods are known to be current. */
  get currentAt(): number {
    const times = this.#resources.flatMap(({ name, mirror }) => (CLOSELY_WATCHED.has(name) ? mirror.currentAt : []));
    return Math.min(Date.now(), ...times);
  }

  async readCrds(teamLabels: readonly string[], round: Round): Promise<{ crds: readonly Crd[]; hasAllCrds: boolean }> {
    const criteria = { isOutdated: outdatedAmong([], []), teamLabels };
    const { mirror } = (this.#resources[0] = this.#resourceOf(CRD_LIST, criteria));
    await mirror.refresh(round, this.#lists);
    return { crds: mirror.values().flatMap(({ crds = [] }) => crds), hasAllCrds: mirror.listError === undefined };
  }

  async readTheRest(input: PlanInput, criteria: Criteria, round: Round): Promise<readonly Node[]> {
    // The long lists are those of whole objects, so they start first.
    const rest = planLists(input)
      .sort((left, right) => Number(needsWholeObject(right)) - Number(needsWholeObject(left)))
      .map((list) => this.#resourceOf(list, criteria));
    this.#resources = [...this.#resources.slice(0, 1), ...rest];
    this.#mirrors.closeAllBut(this.#resources.map(({ mirror }) => mirror));
    await Promise.all(rest.map(({ mirror }) => mirror.refresh(round, this.#lists)));
    const nodes = rest.find(({ name }) => name === 'nodes')?.mirror.values() ?? [];
    return nodes.flatMap((facts) => facts.nodes ?? []);
  }

  /** `secrets` is given if the source `helm` has listed them all. */
  async reading(
    round: Round,
    secrets?: { size: number; facts: readonly (Partial<Facts> | undefined)[] },
  ): Promise<Reading> {
    const facts = mergeFacts([...this.#resources.flatMap(({ mirror }) => mirror.values()), ...(secrets?.facts ?? [])]);
    const forbidden: string[] = [];
    for (const { name, list, mirror } of this.#resources) {
      const error = mirror.listError;
      // A 404 for a custom resource means that its CRD was deleted after discovery, and its objects with it.
      if (error === undefined || (list.custom && hasStatus(error, 404))) continue;
      if (hasStatus(error, 403)) forbidden.push(name);
      if (!hasStatus(error, 403) || list.couldHide !== 'references') facts.gaps.push(gapOf(list, error));
    }
    facts.listed.push(
      ...this.#resources.flatMap(({ name, mirror }) => (mirror.listError === undefined ? name : [])),
      ...(secrets ? ['secrets'] : []),
    );
    // Only the operator says why Pods are missing or do not start.
    if (this.#events.onChange)
      for (const event of await this.#podEvents.read(facts, round)) facts.podEvents.push(event);
    const read = `${count(this.#size + (secrets?.size ?? 0), 'object')} of ${count(facts.listed.length, 'resource')}.`;
    const unread = forbidden.length > 0 ? ` May not list ${listOf(forbidden.sort(), 4)}.` : '';
    return { source: 'objects', state: 'Ok', message: read + unread + describeUnwatched(this.#resources), facts };
  }

  close(): void {
    this.#mirrors.closeAllBut([]);
  }

  get #size(): number {
    return sum(this.#resources.map(({ mirror }) => mirror.size));
  }

  #resourceOf(list: PlannedList, wanted: Criteria): Resource {
    const { onChange, onProgress } = this.#events;
    const key = [apiName(list), list.kind, list.ending, list.needsOwnListMarker, list.watchable].join();
    const mirror = this.#mirrors.get(key, wanted, (criteria) => {
      return new Mirror(this.#client, {
        request: {
          path: listPathOf(list),
          accept: needsWholeObject(list) ? objectsForRules(apiVersionOf(list), list.kind) : METADATA_FOR_RULES,
          query: list.needsOwnListMarker ? OWN_LIST_MARKER : undefined,
        },
        pageSize: list === CRD_LIST ? CRD_PAGE_SIZE : undefined,
        watchPeriod: CLOSELY_WATCHED.has(resourceName(list)) ? SHORT_WATCH : undefined,
        reduce: factReducer(list, criteria),
        onPage: () => onProgress(this.#size),
        onChange: onChange && list.watchable ? (change) => onChange(list === CRD_LIST ? 'crds' : change) : undefined,
      });
    });
    return { name: resourceName(list), list, mirror };
  }
}

function gapOf(list: PlannedList, error: unknown): Gap {
  const name = resourceName(list);
  const gap = { source: 'objects', key: `list ${name}`, api: list } as const;
  if (!hasStatus(error, 403)) {
    const hint = list.custom ? ' If it has a conversion webhook, check that this is running.' : '';
    return {
      ...gap,
      message: `Cannot list ${name}: ${messageOf(error)}`,
      fix: `Audit again once the server can list it.${hint}`,
    };
  }
  return {
    ...gap,
    onlyIfApiIsLost: list.couldHide === 'ifLost',
    message: `Missing permission: list ${name}, in all namespaces.`,
    fix: `Add to the auditor's ClusterRole (in the chart, to rbac.extraResources): {apiGroups: ["${list.group}"], resources: ["${list.resource}"], verbs: ["list", "watch"]}`,
  };
}
