import {
  formatAmount,
  type FieldError,
  type LimitRange,
  type PodSet,
  type PodSetRequest,
  type ResourceList,
  type RuntimeClass,
  type Workload,
} from '@sluice/api';
import { addTo, sum, type Amounts } from '../../base/amounts.ts';
import { podCharges, type ChargeRules } from '../../base/requests/charges.ts';
import { podRequests } from '../../base/requests/pod-requests.ts';
import { essentialPodSets, podSize } from '../../base/requests/pod-sets.ts';
import { validateRequests } from '../../base/requests/validation.ts';
import type { Charger } from './charger.ts';
import { Subscriptions } from './subscriptions.ts';

/** One pod set of a Workload, with its requests worked out. */
export interface PodSetInfo {
  /** Only what bears on scheduling, and without its reclaimable Pods. */
  readonly podSet: PodSet;
  /** What one of its Pods is charged. */
  readonly perPod: Amounts;
  /** What one of its Pods takes of a node. */
  readonly size: Amounts;
}

export const smallestCountOf = ({ podSet: { count, minCount = count } }: PodSetInfo): number =>
  Math.min(count, minCount);

/** Why a charger does not know what a Workload costs. */
export interface Uncharged {
  readonly reason: string;
  readonly errors: readonly FieldError[];
}

/** All that scheduling reads of a Workload's pod sets. Workloads that are alike share one. */
export interface Shape {
  readonly id: number;
  readonly podSetInfos: readonly PodSetInfo[];
  /** The pod sets that choose their flavors together, in the order of the spec. */
  readonly podSetGroups: readonly (readonly PodSetInfo[])[];
  readonly errors: readonly FieldError[];
  readonly uncharged?: Uncharged;
  readonly requests: PodSetRequest[];
}

interface Interned extends Shape {
  readonly text: string;
  readonly namespace: string;
  users: number;
}

/** Jobs of one size come and go all the time, so this many shapes outlive their last user. */
const MOST_IDLE = 1000;

/** Interns shapes, and holds the cluster's defaults that go into them. */
export class Shapes {
  charger: Charger | undefined;
  readonly #rules: ChargeRules;
  readonly #interned = new Map<string, Interned>();
  readonly #limitRanges = new Map<string, readonly LimitRange[]>();
  readonly #runtimeClasses = new Map<string, RuntimeClass>();
  readonly #subscriptions = new Subscriptions<Interned>();
  /** Shapes whose charges depend on something that has changed. */
  readonly #stale = new Set<Interned>();
  /** The shapes without users, the longest unused first. */
  readonly #idle = new Set<Interned>();
  /** The pod sets of the Workload that each shape was made for. Those of a replayed trace are shared by many. */
  readonly #origins = new WeakMap<readonly PodSet[], Interned>();
  #nextId = 0;
  /** Tells shapes that were made under other defaults apart. */
  #defaultsVersion = 0;

  constructor(rules: ChargeRules) {
    this.#rules = rules;
  }

  setLimitRange(namespace: string, name: string, range: LimitRange | undefined): void {
    const others = (this.#limitRanges.get(namespace) ?? []).filter(({ metadata }) => metadata.name !== name);
    const ranges = range ? [...others, range].sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)) : others;
    if (ranges.length > 0) this.#limitRanges.set(namespace, ranges);
    else this.#limitRanges.delete(namespace);
    this.#defaultsVersion++;
  }

  setRuntimeClass(name: string, runtimeClass: RuntimeClass | undefined): void {
    if (runtimeClass) this.#runtimeClasses.set(name, runtimeClass);
    else this.#runtimeClasses.delete(name);
    this.#defaultsVersion++;
  }

  /** Each call needs a `release`. */
  acquireFor(workload: Workload): Shape {
    const { metadata, spec, status } = workload;
    const { namespace = '' } = metadata;
    const isPlain = !status?.reclaimablePods?.length && !this.#usesDefaults(spec.podSets, namespace);
    const known = isPlain ? this.#origins.get(spec.podSets) : undefined;
    if (known && this.#interned.get(known.text) === known) return this.#use(known);
    const nextId = this.#nextId;
    const shape = this.acquire(essentialPodSets(workload), namespace) as Interned;
    if (isPlain && shape.id >= nextId) this.#origins.set(spec.podSets, shape);
    return shape;
  }

  /** As `acquireFor`, for pod sets that are cut down already. */
  acquire(podSets: readonly PodSet[], namespace: string): Shape {
    const text =
      JSON.stringify(podSets) + (this.#usesDefaults(podSets, namespace) ? `${namespace}/${this.#defaultsVersion}` : '');
    let shape = this.#interned.get(text);
    if (!shape) this.#interned.set(text, (shape = this.#create(text, podSets, namespace)));
    return this.#use(shape);
  }

  release(shape: Shape): void {
    const interned = shape as Interned;
    if (--interned.users > 0) return;
    // The charger keeps what a shape has read up to date, which is too much work for one that nobody uses.
    if (this.#subscriptions.has(interned)) return this.#drop(interned);
    this.#idle.add(interned);
    if (this.#idle.size > MOST_IDLE) for (const oldest of this.#idle.values().take(1)) this.#drop(oldest);
  }

  invalidate(dependencies: readonly string[]): void {
    for (const dependency of dependencies)
      for (const shape of this.#subscriptions.of(dependency)) this.#stale.add(shape);
  }

  /** Charges the stale shapes again, and returns those that came out differently. Their users must acquire anew. */
  takeOutdated(): ReadonlySet<Shape> {
    if (this.#stale.size === 0) return this.#stale;
    const outdated = new Set<Shape>();
    for (const shape of this.#stale) {
      const dependencies = new Set<string>();
      const podSets = shape.podSetInfos.map(({ podSet }) => podSet);
      const isUnchanged = isSameShape(shape, this.#compute(podSets, shape.namespace, dependencies));
      this.#subscribe(shape, dependencies);
      if (isUnchanged) continue;
      this.#interned.delete(shape.text);
      outdated.add(shape);
    }
    this.#stale.clear();
    return outdated;
  }

  #usesDefaults(podSets: readonly PodSet[], namespace: string): boolean {
    return this.#limitRanges.has(namespace) || podSets.some(namesOtherObjects);
  }

  #use(shape: Interned): Shape {
    if (shape.users++ === 0) this.#idle.delete(shape);
    return shape;
  }

  #drop(shape: Interned): void {
    this.#idle.delete(shape);
    if (this.#interned.get(shape.text) === shape) this.#interned.delete(shape.text);
    this.#stale.delete(shape);
    this.#subscribe(shape, undefined);
  }

  #subscribe(shape: Interned, dependencies: ReadonlySet<string> | undefined): void {
    for (const unread of this.#subscriptions.set(shape, dependencies)) this.charger?.forget(unread);
  }

  #create(text: string, podSets: readonly PodSet[], namespace: string): Interned {
    const dependencies = new Set<string>();
    const shape = { ...this.#compute(podSets, namespace, dependencies), text, namespace, users: 0 };
    this.#subscribe(shape, dependencies);
    return shape;
  }

  /** Adds what the charger has read to `dependencies`. */
  #compute(podSets: readonly PodSet[], namespace: string, dependencies: Set<string>): Shape {
    const defaults = { limitRanges: this.#limitRanges.get(namespace), runtimeClasses: this.#runtimeClasses };
    const unknown: FieldError[] = [];
    const pods = podSets.map((podSet, index) => {
      const { spec = {} } = podSet.template;
      return { podSet, spec, requests: podRequests(spec, defaults), path: pathOf(index) };
    });
    const extras = this.charger?.charge(pods, namespace);
    const podSetInfos = pods.map(({ podSet, requests }, index): PodSetInfo => {
      const extra = extras?.[index];
      const perPod = new Map(podCharges(requests, this.#rules));
      for (const resource of extra?.replaced ?? []) perPod.delete(resource);
      for (const [resource, amount] of extra?.added ?? []) addTo(perPod, resource, amount);
      for (const dependency of extra?.dependencies ?? []) dependencies.add(dependency);
      unknown.push(...(extra?.errors ?? []));
      const size = podSize(podSet.template.spec, defaults);
      return { podSet, perPod, size: extra?.nodeNeeds.size ? sum(size, extra.nodeNeeds) : size };
    });
    const uncharged = this.charger && unknown.length > 0 ? { reason: this.charger.reason, errors: unknown } : undefined;
    const podSetGroups = Map.groupBy(podSetInfos, ({ podSet }) => podSet.topologyRequest?.podSetGroupName ?? podSet);
    const errors = podSets.flatMap(({ template }, index) =>
      validateRequests(template.spec ?? {}, defaults, pathOf(index)),
    );
    if (podSets.length === 0) errors.push({ path: 'spec.podSets', message: 'are missing or cannot be read' });
    const requests = podSetInfos.map(({ podSet: { name, count }, perPod }) => ({
      name,
      resources: listOf(perPod, count),
    }));
    return { id: this.#nextId++, podSetInfos, podSetGroups: [...podSetGroups.values()], errors, uncharged, requests };
  }
}

const pathOf = (index: number): string => `spec.podSets[${index}].template.spec`;

const namesOtherObjects = ({ template: { spec } }: PodSet): boolean =>
  spec?.runtimeClassName !== undefined || spec?.resourceClaims !== undefined;

/** Whether two shapes ask for the same, though they may have been made under different defaults. */
export const isSameShape = (a: Shape, b: Shape): boolean => a === b || contentOf(a) === contentOf(b);

const contentOf = ({ podSetInfos, requests, errors, uncharged }: Shape): string =>
  JSON.stringify([podSetInfos.map(({ podSet, size }) => [podSet, [...size].join()]), requests, errors, uncharged]);

function listOf(perPod: Amounts, count: number): ResourceList | undefined {
  const totals = [...perPod].map(([name, amount]) => [name, formatAmount(name, amount * BigInt(count))] as const);
  return totals.length > 0 ? Object.fromEntries(totals) : undefined;
}
