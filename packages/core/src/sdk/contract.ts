import type { Condition, KubeObject, PodSet, PodTemplate, FieldError, Toleration, Workload } from '@sluice/api';
import type { Effect, KubeEvent, ReconcileResult } from '../base/effects.ts';
import type { Path } from '../base/json.ts';
import type { Context, Kind } from '../base/lookup.ts';
import type { Delegation } from './delegation.ts';

/**
 * How Sluice queues one kind of job: data and pure functions, with no client. An adapter maps its objects to units, and
 * one life cycle in core runs every unit. Most kinds need only `suspendAdapter`.
 */
export interface Adapter<T extends KubeObject = KubeObject> {
  /** Its name in `integrations.frameworks`. */
  readonly name: string;
  /** The schema must keep unknown fields and add no defaults, since patches are computed from what it returns. */
  readonly kind: Kind<T>;
  readonly heldBy: 'suspend' | 'gate';
  /** Adapters that come along with this one, unless another is enabled for their kind. */
  readonly requires?: readonly Adapter[];
  /** Other kinds that it looks up, which the manager then watches. */
  readonly reads?: readonly Kind[];
  /** Rights beyond reading and patching its kind, and reading `reads`. */
  readonly rules?: readonly PolicyRule[];
  /** Only objects that match this label selector are watched. */
  readonly watchSelector?: string;
  /** Only objects that meet this CEL condition reach the webhooks. */
  readonly webhookCondition?: string;
  /** A CEL condition that is true once `hold` has been applied. It saves each creation a second webhook call. */
  readonly heldCondition?: string;
  /** Whether its jobs may ask to change their counts while they run. */
  readonly canBeElastic?: boolean;
  /** Whether the defaults apply to updates too, as for kinds that make Pods all their life. */
  readonly defaultsOnUpdate?: boolean;
  /** Set if MultiKueue can run its jobs on worker clusters. */
  readonly delegation?: Delegation<T>;

  /** Overrides the common rules on which jobs are managed and get default labels. Undefined keeps those rules. */
  manages?(job: T): boolean | undefined;
  /** A managed job as it must be stored, so that it cannot run before it is admitted. Idempotent. */
  hold(job: T, context: Context): T;
  /** Whether the job is held. Its queue and time limit may change only then. */
  isSuspended(job: T): boolean;
  /** The Pods that one object asks for. Undefined if that cannot be told, and `refusals` then says why. */
  podSets(job: T, context: Context): readonly JobPodSet[] | undefined;
  /** Why the webhook should refuse a write, beyond the common rules. */
  refusals?(job: T, review: Review<T>): readonly FieldError[];
  /** Why Kueue would restart or strand this job if it took over from Sluice. `preflight` reports it. */
  hazardUnderKueue?(job: T, context: Context): string | undefined;

  /** Objects of one namespace and group are handed to `units` together. Any other comes alone. */
  groupOf?(job: T): string | undefined;
  units(jobs: readonly [T, ...T[]], context: Context): readonly Unit[];
  /** Writes for a managed object that belong to no unit. */
  upkeep?(job: T, context: Context): ReconcileResult;
}

export interface PolicyRule {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly verbs: readonly string[];
}

export interface Review<T> extends Context {
  /** The stored object, on an update. */
  readonly old: T | undefined;
  readonly managed: boolean;
}

/** The Pods of a job that share one template. */
export interface JobPodSet {
  readonly name: string;
  readonly count: number;
  /** The fewest Pods that it can start with. */
  readonly minCount?: number;
  /** What each Pod will be like, with whatever the operator adds to it. */
  readonly template: PodTemplate;
  /** Where the job keeps the template. */
  readonly path: Path;
  /** Set where the Workload's copy of the template has no metadata. */
  readonly specOnly?: boolean;
  readonly ranks?: Ranks;
  /** Set where each Pod gets PersistentVolumeClaims of its own, as from a StatefulSet. */
  readonly claims?: {
    /** The names of the `volumeClaimTemplates`. */
    readonly templates: readonly string[];
    /** The Pods, in the order of their ranks. */
    readonly ordinals: readonly { readonly statefulSet: string; readonly start: number; readonly count: number }[];
  };
}

/** The labels by which the operator numbers a pod set's Pods. */
export interface Ranks {
  readonly podIndexLabel?: string;
  readonly subGroupIndexLabel?: string;
  readonly subGroupCount?: number;
  /** Set where each pod set counts from 0, even beside a leader. A start then writes that offset on grouped ones. */
  readonly countsFromZero?: boolean;
}

/** Pods that are admitted and stopped together, under one Workload. */
export interface Unit {
  /** The object whose labels name the queue, the priority class and the time limit. Events go on it. */
  readonly job: KubeObject;
  /** Set where the dependencies are those of another object, such as a Pod's Deployment. */
  readonly parent?: KubeObject;
  readonly workloadName: string;
  /** Set where the Workload is found by its name and has no controller. Each of `owners` becomes an owner of it. */
  readonly group?: { readonly owners: readonly KubeObject[] };
  /** More metadata for a new Workload. */
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  /** Set where a change of the job's queue label must not move the Workload. */
  readonly keepsQueue?: boolean;
  /** Undefined while the unit cannot be described, such as a group that lacks members. It then gets no new Workload. */
  readonly podSets: readonly JobPodSet[] | undefined;
  /** Set where the templates are computed, not copied. Only their containers' resources must match the Workload. */
  readonly derivesTemplates?: boolean;
  /** Set where a start is written to a field of its own, so that `podSets` do not show whether it has been undone. */
  readonly placesOutsideTemplates?: boolean;
  /** Set where the Workload must also have the `ranks` of its pod sets. Otherwise those may be missing or outdated. */
  readonly comparesRanks?: boolean;
  /** A PriorityClass that outranks those of the templates. */
  readonly priorityClassName?: string;

  /** The job is suspended or all its Pods are gated, and no stop is half done. */
  readonly held: boolean;
  /** The job's status says that Pods may still run. The quota is held while this is true, or while Pods do run. */
  readonly active: boolean;
  /** Whether its operator has seen the last start or stop. Undefined if its status does not tell. */
  readonly acknowledged?: boolean;
  /** The operator has yet to carry out the stop. If the job started now, the operator might never see that stop. */
  readonly stopPending?: boolean;
  /** Whether any Pod is terminating. Set only where this and `active` account for every Pod that has been made. */
  readonly terminating?: boolean;
  readonly ready: boolean;
  /** Set where `ready` counts Pods that merely run. Sluice then also checks that no Pod is unready. */
  readonly countsRunningPods?: boolean;
  /** Set where every run has the same Pod names. A start then waits until old Pods are gone, even ended ones. */
  readonly reusesPodNames?: boolean;
  readonly deleting: boolean;
  readonly outcome?: Outcome;
  /** By pod set, the Pods that it will not need again. */
  readonly reclaimable?: Readonly<Record<string, number>>;
  /** Why it wants no quota for now, though its Workload stays. */
  readonly onHold?: string;
  /** False if an eviction ends it for good. */
  readonly requeues?: boolean;
  /** Set where its counts may change while it runs. It then has a chain of Workloads. */
  readonly elastic?: { isReadyWith(podSets: readonly JobPodSet[]): boolean };
  /** Set where a start always runs Pods on this cluster. On a MultiKueue hub it is then never started. */
  readonly startsHere?: boolean;
  /** Set where the job is made of Pods, and `stop` records the Event `Stopped` on each. */
  readonly recordsStops?: boolean;
  readonly warnings?: readonly KubeEvent[];
  /** When any of the above changes without a write, such as at the end of a grace period. */
  readonly wakeAt?: number;

  /** The next writes that start it; none once it runs. `originals` are the Workload's copy of the pod sets. */
  start(placements: readonly Placement[], originals: readonly PodSet[]): readonly Effect[];
  /** The next writes that stop it; none once it is stopped. */
  stop(stop: Stop): readonly Effect[];
  /** The writes that suspend it and restore nothing: for a child whose parent has no quota, or a refused stop. */
  pause?(): readonly Effect[];
  /** Writes that are due in any state, such as removing the finalizers of ended Pods. Nothing waits for them. */
  upkeep?(workload: Workload | undefined): readonly Effect[];
  /** Replaces the common comparison of pod sets. */
  matches?(workload: Workload): boolean;
  /** A condition that the adapter sets on the Workload, with the field manager that writes it. */
  condition?(workload: Workload): OwnCondition | undefined;
}

export interface Outcome {
  readonly succeeded: boolean;
  readonly message: string;
}

export interface OwnCondition extends Pick<Condition, 'type' | 'status' | 'reason' | 'message'> {
  readonly fieldManager: string;
}

/** What a start adds to one pod set's template. */
export interface Placement {
  readonly name: string;
  /** The Pods that were admitted: fewer than asked for after a partial admission. */
  readonly count: number;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly nodeSelector: Readonly<Record<string, string>>;
  readonly tolerations: readonly Toleration[];
  readonly schedulingGates: readonly string[];
}

export interface Stop {
  readonly reason: 'WorkloadDeleted' | 'NoMatchingWorkload' | 'NotAdmitted' | `WorkloadEvictedDueTo${string}`;
  readonly message: string;
  /** The Workload's copy of the pod sets, from before the start. */
  readonly podSets: readonly PodSet[] | undefined;
}
