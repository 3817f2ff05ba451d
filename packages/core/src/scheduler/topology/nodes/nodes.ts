import { HOSTNAME_LABEL, toAmount, type Node, type Taint } from '@sluice/api';
import type { Amounts } from '../../../base/amounts.ts';

/** The parts of a Node that placement reads. A heartbeat changes none of them. */
export interface NodeInfo {
  readonly name: string;
  /** The value of the hostname label, which may differ from the name. */
  readonly hostname: string;
  readonly labels: Readonly<Record<string, string>>;
  /** The taints that keep Pods away. */
  readonly taints: readonly Taint[];
  readonly allocatable: Amounts;
  /** Undefined if the node has no Ready condition. */
  readonly ready: boolean | undefined;
  /** When a node that is not ready became so. */
  readonly unreadySince: number | undefined;
  readonly cordoned: boolean;
}

export function nodeInfoOf({ metadata: { name, labels = {} }, spec, status }: Node): NodeInfo {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  const allocatable = Object.entries(status?.allocatable ?? {});
  return {
    name,
    hostname: labels[HOSTNAME_LABEL] ?? name,
    labels,
    taints: (spec.taints ?? []).filter(({ effect }) => effect === 'NoSchedule' || effect === 'NoExecute'),
    allocatable: new Map(allocatable.map(([resource, quantity]) => [resource, toAmount(resource, quantity)])),
    ready: ready && ready.status === 'True',
    unreadySince: ready && ready.status !== 'True' ? Date.parse(ready.lastTransitionTime ?? '') || 0 : undefined,
    cordoned: spec.unschedulable ?? false,
  };
}

export type OutOfUse = 'cordoned' | 'not ready';

/** Why no new Pod may go to the node, whatever it tolerates. */
export const outOfUseAs = ({ ready, cordoned }: NodeInfo): OutOfUse | undefined =>
  cordoned ? 'cordoned' : ready ? undefined : 'not ready';

export const labelOf = ({ labels }: NodeInfo, key: string): string | undefined =>
  Object.hasOwn(labels, key) ? labels[key] : undefined;

export function sameNode(a: NodeInfo, b: NodeInfo): boolean {
  const keys = Object.keys(a.labels);
  return (
    a.ready === b.ready &&
    a.unreadySince === b.unreadySince &&
    a.cordoned === b.cordoned &&
    sameAmounts(a.allocatable, b.allocatable) &&
    keys.length === Object.keys(b.labels).length &&
    keys.every((key) => a.labels[key] === b.labels[key]) &&
    a.taints.map(describeTaint).join() === b.taints.map(describeTaint).join()
  );
}

export function sameAmounts(a: Amounts, b: Amounts): boolean {
  return a.size === b.size && a.entries().every(([resource, amount]) => b.get(resource) === amount);
}

export function describeTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}
