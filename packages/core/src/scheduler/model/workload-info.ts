import type { Admission } from '@sluice/api';
import type { Batch } from './pending-queue.ts';
import type { Charge } from '../quota/flavor-resources.ts';
import type { Shape } from './shapes.ts';
import type { Facts } from './facts.ts';
import type { Feeder } from './local-queue.ts';
import type { Queue } from './cluster-queue.ts';
import type { Preemption } from './standing.ts';
import type { Verdict } from './waiting-reasons.ts';

/** The quota of one pod set. */
export interface Allotment {
  readonly name: string;
  readonly count: number;
  readonly charges: readonly Charge[];
}

/** The quota of a Workload, whether it is stored yet or not. */
export interface Holding {
  readonly queue: Queue;
  readonly allotments: readonly Allotment[];
  /** The total of the allotments. */
  readonly charges: readonly Charge[];
  /** When it was reserved, in the whole seconds that are stored. */
  readonly since: number;
}

/** What a slice takes over from its predecessor with an admission that is not stored yet. */
export interface Handover {
  readonly admission: Admission;
  readonly charges: readonly Charge[];
}

/** An unfinished Workload. Only `Filing.refile` may change what its place depends on. */
export class Entry {
  facts: Facts;
  shape: Shape;
  /** See `PlacementKeys`. */
  placementKey = '';
  localQueue: Feeder;
  holding: Holding | undefined = undefined;

  /** Decisions that the stored Workload does not show yet. */
  reservation: Admission | undefined = undefined;
  preemption: Preemption | undefined = undefined;
  verdict: Verdict | undefined = undefined;
  /** The keys of those that it has preempted since it last had quota. */
  displaced: Set<string> | undefined = undefined;
  /** Admission fair sharing charges a Workload its penalty once. */
  isPenalized = false;

  /** Where it is filed. */
  role: 'none' | 'pending' | 'holder' | 'replaced' = 'none';
  /** That write may yet fail, so a replaced slice keeps the rest of its quota and room meanwhile. */
  handover: Handover | undefined = undefined;
  batch: Batch | undefined = undefined;
  heapIndex = 0;

  constructor(facts: Facts, shape: Shape, localQueue: Feeder) {
    this.facts = facts;
    this.shape = shape;
    this.localQueue = localQueue;
  }

  /** Where it holds quota, or else would get it. */
  get queue(): Queue | undefined {
    return this.holding?.queue ?? this.localQueue.queue;
  }

  get isEvicted(): boolean {
    return this.preemption !== undefined || (this.facts.isEvicted && !this.reservation);
  }
}

export type Holder = Entry & { readonly holding: Holding };

export const isHolder = (entry: Entry | undefined): entry is Holder => entry?.holding !== undefined;
