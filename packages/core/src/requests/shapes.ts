import { formatAmount } from '@sluice/api';
import type { Container, LimitRange, PodSet, PodSetRequest, Refusal, ResourceList } from '@sluice/api';
import type { RuntimeClass, Workload } from '@sluice/api';
import { podSize } from '../topology/room/pods.ts';
import type { Amounts } from './amounts.ts';
import { podCharges, type ChargeRules } from './charges.ts';
import { podRequests } from './pod-requests.ts';
import { requestRefusals } from './validation.ts';

export interface Demand {
  /** Only what bears on scheduling, and without its reclaimable Pods. */
  readonly podSet: PodSet;
  /** What one of its Pods is charged. */
  readonly perPod: Amounts;
  /** What one of its Pods takes of a node. */
  readonly size: Amounts;
}

/** All that scheduling reads of a Workload's pod sets. Workloads that are alike share one. */
export interface Shape {
  readonly id: number;
  readonly demands: readonly Demand[];
  /** The pod sets that choose their flavors together, in the order of the spec. */
  readonly gangs: readonly (readonly Demand[])[];
  readonly refusals: readonly Refusal[];
  readonly requests: PodSetRequest[];
}

interface Interned extends Shape {
  readonly text: string;
  users: number;
}

/** Interns shapes, and holds the cluster's defaults that go into them. */
export class Shapes {
  readonly #rules: ChargeRules;
  readonly #interned = new Map<string, Interned>();
  readonly #limitRanges = new Map<string, readonly LimitRange[]>();
  readonly #runtimeClasses = new Map<string, RuntimeClass>();
  #nextId = 0;
  /** Tells shapes that were made under other defaults apart. */
  #edition = 0;

  constructor(rules: ChargeRules) {
    this.#rules = rules;
  }

  setLimitRange(namespace: string, name: string, range: LimitRange | undefined): void {
    const others = (this.#limitRanges.get(namespace) ?? []).filter(({ metadata }) => metadata.name !== name);
    const ranges = range ? [...others, range].sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)) : others;
    if (ranges.length > 0) this.#limitRanges.set(namespace, ranges);
    else this.#limitRanges.delete(namespace);
    this.#edition++;
  }

  setRuntimeClass(name: string, runtimeClass: RuntimeClass | undefined): void {
    if (runtimeClass) this.#runtimeClasses.set(name, runtimeClass);
    else this.#runtimeClasses.delete(name);
    this.#edition++;
  }

  /** Each call needs a `release`. */
  acquire(podSets: readonly PodSet[], namespace: string): Shape {
    const usesDefaults = this.#limitRanges.has(namespace) || podSets.some(namesRuntimeClass);
    const text = JSON.stringify(podSets) + (usesDefaults ? `${namespace}/${this.#edition}` : '');
    let shape = this.#interned.get(text);
    if (!shape) this.#interned.set(text, (shape = this.#create(text, podSets, namespace)));
    shape.users++;
    return shape;
  }

  release(shape: Shape): void {
    const interned = shape as Interned;
    if (--interned.users === 0) this.#interned.delete(interned.text);
  }

  #create(text: string, podSets: readonly PodSet[], namespace: string): Interned {
    const defaults = { limitRanges: this.#limitRanges.get(namespace), runtimeClasses: this.#runtimeClasses };
    const demands = podSets.map((podSet) => ({
      podSet,
      perPod: podCharges(podRequests(podSet.template.spec ?? {}, defaults), this.#rules),
      size: podSize(podSet.template.spec, defaults),
    }));
    const gangs = Map.groupBy(demands, ({ podSet }) => podSet.topologyRequest?.podSetGroupName ?? podSet);
    const refusals = podSets.flatMap(({ template }, index) =>
      requestRefusals(template.spec ?? {}, defaults, `spec.podSets[${index}].template.spec`),
    );
    if (podSets.length === 0) refusals.push({ path: 'spec.podSets', message: 'are missing or cannot be read' });
    const requests = demands.map(({ podSet: { name, count }, perPod }) => ({ name, resources: listOf(perPod, count) }));
    return { id: this.#nextId++, text, users: 0, demands, gangs: [...gangs.values()], refusals, requests };
  }
}

const namesRuntimeClass = ({ template }: PodSet): boolean => template.spec?.runtimeClassName !== undefined;

/** Whether two shapes ask for the same, though they may have been made under different defaults. */
export const isSameShape = (a: Shape, b: Shape): boolean => a === b || contentOf(a) === contentOf(b);

const contentOf = ({ demands, requests, refusals }: Shape): string =>
  JSON.stringify([demands.map(({ podSet }) => podSet), requests, refusals]);

function listOf(perPod: Amounts, count: number): ResourceList | undefined {
  const totals = [...perPod].map(([name, amount]) => [name, formatAmount(name, amount * BigInt(count))] as const);
  return totals.length > 0 ? Object.fromEntries(totals) : undefined;
}

/** A Workload's pod sets, cut down to what bears on scheduling. */
export function essentialPodSets({ spec, status }: Workload): PodSet[] {
  return spec.podSets.map(({ name, count, minCount, topologyRequest, template: { spec: pod = {} } }) => ({
    name,
    count: Math.max(0, count - (status?.reclaimablePods?.find((pods) => pods.name === name)?.count ?? 0)),
    minCount,
    topologyRequest,
    template: {
      spec: {
        containers: pod.containers?.map(essentialContainer),
        initContainers: pod.initContainers?.map(essentialContainer),
        resources: pod.resources,
        overhead: pod.overhead,
        runtimeClassName: pod.runtimeClassName,
        nodeSelector: pod.nodeSelector,
        tolerations: pod.tolerations,
        affinity: pod.affinity?.nodeAffinity && { nodeAffinity: pod.affinity.nodeAffinity },
      },
    },
  }));
}

const essentialContainer = ({ resources, restartPolicy }: Container): Container => ({ resources, restartPolicy });
