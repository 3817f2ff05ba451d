import {
  EXTENDED,
  FieldManagers,
  HANDED_OVER,
  PODS_REMAINING,
  findCondition,
  isRecord,
  withCondition,
} from '@sluice/api';
import type { Condition, Configuration, Workload, WorkloadStatus } from '@sluice/api';
import { earliest, normal, warning, type Effect, type KubeEvent, type WritePriority } from '../../base/effects.ts';
import { sameJson, unlessEmpty } from '../../base/json.ts';
import type { Standing } from '../../scheduler/model/standing.ts';

const OWN_CONDITIONS = new Set([
  'QuotaReserved',
  'Admitted',
  'Evicted',
  'Preempted',
  'Requeued',
  'DeactivationTarget',
  'BlockedOnPreemptionGates',
  'PodsReady',
  'PodsScheduled',
  'TimeLimited',
  EXTENDED,
  'PodsUnschedulable',
  'Finished',
  PODS_REMAINING,
  HANDED_OVER,
]);

const PRIORITIES: readonly WritePriority[] = ['act', 'admit', 'report'];

/** A Workload's next status. Rules edit the draft in turn, and the result is one write. */
export class Draft {
  readonly workload: Workload;
  readonly now: number;
  readonly status: WorkloadStatus;
  wakeAt: number | undefined;
  /** Warning Events that are recorded even if nothing is written. */
  readonly warnings: KubeEvent[] = [];
  #urgency: WritePriority = 'report';
  readonly #events: KubeEvent[] = [];

  constructor(workload: Workload, now: number) {
    this.workload = workload;
    this.now = now;
    this.status = { ...workload.status };
  }

  condition(type: string): Condition | undefined {
    return findCondition(this, type);
  }

  is(type: string): boolean {
    return this.condition(type)?.status === 'True';
  }

  /** When the condition last changed its status. */
  since(type: string): number {
    return Date.parse(this.condition(type)?.lastTransitionTime ?? '');
  }

  set(type: string, holds: boolean, reason: string, message: string): void {
    const status = holds ? 'True' : 'False';
    const present = this.condition(type);
    if (present?.status === status && present.reason === reason && present.message === message) return;
    const observedGeneration = this.workload.metadata.generation;
    const condition = { type, status, reason, message, observedGeneration } as const;
    this.status.conditions = withCondition(this.status.conditions, condition, this.now);
  }

  unset(type: string): void {
    if (this.condition(type)) this.status.conditions = this.status.conditions?.filter((other) => other.type !== type);
  }

  /** Raises the priority of the write. */
  prioritize(urgency: WritePriority): void {
    if (PRIORITIES.indexOf(urgency) < PRIORITIES.indexOf(this.#urgency)) this.#urgency = urgency;
  }

  /** The Event is recorded once the write is stored. */
  addEvent(reason: string, message: string, objects?: Partial<Pick<KubeEvent, 'about' | 'related'>>): void {
    this.#events.push({ ...normal(this.workload, reason, message), ...objects });
  }

  addWarningEvent(reason: string, message: string): void {
    this.#events.push(warning(this.workload, reason, message));
  }

  warnWithoutWrite(reason: string, message: string): void {
    this.warnings.push(warning(this.workload, reason, message));
  }

  /** Whether `time` has come. If not, the Workload is reconciled again then. */
  hasReached(time: number): boolean {
    if (time > this.now) this.wakeAt = earliest(this.wakeAt, time);
    return time <= this.now;
  }

  get changed(): boolean {
    return !sameJson(this.status, this.workload.status ?? {});
  }

  effects(): Effect[] {
    if (!this.changed) return [];
    const { reclaimablePods: _, conditions, ...fields } = this.status;
    const owned = { ...fields, conditions: unlessEmpty(conditions?.filter(({ type }) => OWN_CONDITIONS.has(type))) };
    const effect = statusEffect(this.workload, this.status, FieldManagers.admission, owned);
    return [{ ...effect, urgency: this.#urgency, events: this.#events }];
  }
}

/** What the rules read besides the Workload itself. */
export interface RuleContext {
  readonly standing: Standing;
  readonly configuration: Configuration;
  /** Whether one of our adapters runs its job, and so reports on its Pods. */
  readonly hasManagedJob: boolean;
}

/** One step of `reconcileWorkload`. It sees the edits that earlier rules made to the draft. */
export type Rule = (draft: Draft, context: RuleContext) => void;

/** The write that stores what `edit` does to a Workload's status, if it changes anything. */
export function editStatus(workload: Workload, now: number, edit: (draft: Draft) => void): Effect[] {
  const draft = new Draft(workload, now);
  edit(draft);
  return draft.effects();
}

/**
 * The write that takes a Workload's status to `next`, of which `fieldManager` owns the part `owned`. An apply cannot
 * remove a field that another manager co-owns, so a change that only removes fields is sent as a patch.
 */
export function statusEffect(workload: Workload, next: WorkloadStatus, fieldManager: string, owned: object): Effect {
  return isPartOf(next, workload.status)
    ? { verb: 'updateStatus', object: workload, next: { ...workload, status: next } as Workload }
    : { verb: 'applyStatus', object: workload, status: owned, fieldManager };
}

function isPartOf(part: unknown, whole: unknown): boolean {
  if (part === undefined || part === whole) return true;
  if (Array.isArray(part)) {
    return Array.isArray(whole) && part.every((item) => whole.some((other) => isPartOf(item, other)));
  }
  return isRecord(part) && isRecord(whole) && Object.keys(part).every((key) => isPartOf(part[key], whole[key]));
}
