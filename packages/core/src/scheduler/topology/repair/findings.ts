// What passes between the scheduler and the controller that checks the Pods of admitted Workloads.
import { findCondition, type Toleration, type Workload } from '@sluice/api';
import { z } from 'zod';
import { jsonAnnotation } from '../json-annotation.ts';
import type { NodeInfo } from '../nodes/nodes.ts';
import type { TopologyOptions } from '../options.ts';

/** What the controller may read of the scheduler. */
export interface NodeView {
  readonly options: TopologyOptions;
  nodeAt(hostname: string): NodeInfo | undefined;
  tolerationsOf(flavor: string): readonly Toleration[];
}

/** How many slots need another node, by hostname and then by pod set. A slot is the place assigned to one Pod. */
export type LostSlots = ReadonlyMap<string, ReadonlyMap<string, number>>;

/** What the controller has found wrong with a Workload's topology assignment. */
export interface PodFindings {
  /** The slots on failed nodes. */
  readonly lostSlots: LostSlots;
  /** The slots whose Pods kube-scheduler refuses to bind. They move only if other nodes can take them. */
  readonly refusedSlots: LostSlots;
  /** Why the first unschedulable Pod does not run. */
  readonly unschedulable: string | undefined;
  /** By pod set, the ranks whose Pods are bound to their nodes. */
  readonly running: ReadonlyMap<string, ReadonlySet<number>>;
}

/** On a Workload: the nodes that have refused the Pods of each pod set since its last admission. */
export const REFUSED_BY = 'sluice.dev/refused-by';

const RefusedBy = z.object({ admittedAt: z.number(), nodes: z.record(z.string(), z.array(z.string())) });

export const admittedAt = (workload: Workload): number =>
  Date.parse(findCondition(workload, 'Admitted')?.lastTransitionTime ?? '');

/** By pod set, the hostnames that its Pods must not be assigned to again. */
export function readRefusedBy(workload: Workload): Map<string, readonly string[]> {
  const record = jsonAnnotation(workload.metadata.annotations?.[REFUSED_BY], RefusedBy);
  return new Map(record?.admittedAt === admittedAt(workload) ? Object.entries(record.nodes) : []);
}
