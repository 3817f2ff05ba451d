import type { KubeObject, PodSet, PodTemplate } from '@sluice/api';
import { update, warning, type Effect } from '../base/effects.ts';
import { getIn, setIn, unlessEmpty, type Path } from '../base/json.ts';
import type { Context } from '../base/lookup.ts';
import { suspendedConditionOf } from './conditions.ts';
import type { Adapter, JobPodSet, Outcome, Placement, Unit } from './contract.ts';
import { withElasticGates, isElastic, hasElasticGate } from './elastic.ts';
import { workloadNameOf } from './naming.ts';
import { isAnyPlaced, placeTemplate, restoreTemplate } from './templates.ts';

/** A kind whose operator runs no Pods while a flag is set. */
export interface SuspendDescription<T extends KubeObject> extends Pick<
  Adapter<T>,
  | 'name'
  | 'kind'
  | 'podSets'
  | 'reads'
  | 'rules'
  | 'canBeElastic'
  | 'delegation'
  | 'manages'
  | 'upkeep'
  | 'refusals'
  | 'hazardUnderKueue'
> {
  readonly suspendPath: Path;
  /** A second flag that only newer versions of the CRD have. Both are written, and either one holds the job. */
  readonly newerSuspendPath?: Path;
  readonly derivesTemplates?: Unit['derivesTemplates'];
  readonly placesOutsideTemplates?: Unit['placesOutsideTemplates'];
  readonly countsRunningPods?: Unit['countsRunningPods'];
  readonly reusesPodNames?: Unit['reusesPodNames'];
  isActive(job: T): boolean;
  isReady(job: T, podSets: readonly JobPodSet[], context: Context): boolean;

  /**
   * Whether the operator has the job suspended; undefined if its status does not tell. By default `status.observedGeneration`
   * or the condition `Suspended` says so.
   */
  isSeenSuspended?(job: T): boolean | undefined;
  /** Give this only if it and `isActive` account for every Pod that the operator has made. */
  hasTerminatingPods?(job: T): boolean;
  outcome?(job: T): Outcome | undefined;
  reclaimable?(job: T, podSets: readonly JobPodSet[], context: Context): Readonly<Record<string, number>>;
  priorityClassName?(job: T): string | undefined;
  onHold?(job: T): string | undefined;
  comparesRanks?(context: Context): boolean;
  /** Whether a job that is being deleted keeps its quota until it is gone, for Pods that clean up after it. */
  cleansUp?(job: T, context: Context): boolean;
  /** What else a managed job gets at creation. Idempotent. */
  defaults?(job: T, context: Context): T;

  /** The job with the placements in it. By default each is added to its pod set's template. */
  place?(job: T, placements: readonly Placement[], podSets: readonly JobPodSet[]): T;
  /** Undoes `place`, given the Workload's copy of the pod sets. */
  restore?(job: T, originals: readonly PodSet[], podSets: readonly JobPodSet[]): T;
  /** The next write of a start that takes several. `resumed` is `placed` with the flag cleared. */
  start?(
    job: T,
    goal: { placed: T; resumed: T; placements: readonly Placement[] },
    context: Context,
  ): readonly Effect[];
  /** The next write of a stop that takes several. `restored` is `suspended` with the start undone. */
  stop?(job: T, goal: { suspended: T; restored: T }): readonly Effect[];
  /** Whether such a stop is half done. */
  isStopping?(job: T): boolean;
}

const storedTemplate = (job: unknown, path: Path): PodTemplate | undefined =>
  getIn(job, path) as PodTemplate | undefined;

/** Adds each placement to its pod set's template, first writing out a template that the job leaves to its operator. */
function placeTemplates<T>(job: T, placements: readonly Placement[], podSets: readonly JobPodSet[]): T {
  return podSets.reduce((edited, { name, path, template }) => {
    const placement = placements.find((candidate) => candidate.name === name);
    return placement ? setIn(edited, path, placeTemplate(storedTemplate(edited, path) ?? template, placement)) : edited;
  }, job);
}

function restoreTemplates<T>(job: T, originals: readonly PodSet[], podSets: readonly JobPodSet[]): T {
  return podSets.reduce((edited, { name, path }) => {
    const [stored, original] = [storedTemplate(edited, path), originals.find((candidate) => candidate.name === name)];
    return stored && original ? setIn(edited, path, restoreTemplate(stored, original.template)) : edited;
  }, job);
}

/** Builds a whole adapter from a short description. */
export function suspendAdapter<T extends KubeObject>(kind: SuspendDescription<T>): Adapter<T> {
  const { suspendPath, newerSuspendPath } = kind;
  const isFlagged = (job: T): boolean =>
    getIn(job, suspendPath) === true || (!!newerSuspendPath && getIn(job, newerSuspendPath) === true);
  const isSuspended = (job: T): boolean => isFlagged(job) && !kind.isStopping?.(job);

  function flagged(job: T, suspend: boolean): T {
    const next = setIn(job, suspendPath, suspend);
    // An older CRD drops the newer flag, so writing that flag alone would repeat for ever.
    const goesAlong = newerSuspendPath && (next !== job || getIn(job, newerSuspendPath) === true);
    return goesAlong ? setIn(next, newerSuspendPath, suspend) : next;
  }

  const isSeenSuspended = kind.isSeenSuspended?.bind(kind) ?? suspendedConditionOf;

  function isAcknowledged(job: T): boolean | undefined {
    const observed = isFlagged(job) && !kind.isSeenSuspended && getIn(job, ['status', 'observedGeneration']);
    if (typeof observed === 'number') return observed >= (job.metadata.generation ?? 0);
    const seen = isSeenSuspended(job);
    return seen === undefined ? undefined : seen === isFlagged(job);
  }

  /** A job with no status has met no operator, and so has no run to end. */
  const isStopPending = (job: T): boolean =>
    isFlagged(job) && isSeenSuspended(job) === false && !!unlessEmpty(getIn(job, ['status']) as object | undefined);

  const grows = (job: T, { configuration }: Context): boolean => !!kind.canBeElastic && isElastic(job, configuration);

  function hold(job: T, context: Context): T {
    const held = flagged(kind.defaults?.(job, context) ?? job, true);
    return grows(held, context) ? withElasticGates(held, kind.podSets(held, context) ?? []) : held;
  }

  const place = kind.place?.bind(kind) ?? placeTemplates;
  const restore = kind.restore?.bind(kind) ?? restoreTemplates;

  function unitOf(job: T, context: Context): Unit {
    const podSets = kind.podSets(job, context);
    const deleting = job.metadata.deletionTimestamp !== undefined;
    const problems = podSets ? [] : (kind.refusals?.(job, { ...context, old: undefined, managed: true }) ?? []);
    return {
      job,
      workloadName: workloadNameOf(job, context.configuration),
      podSets,
      derivesTemplates: kind.derivesTemplates,
      placesOutsideTemplates: kind.placesOutsideTemplates,
      comparesRanks: kind.comparesRanks?.(context),
      priorityClassName: kind.priorityClassName?.(job),
      held: isSuspended(job),
      active: kind.isActive(job) || (deleting && !!kind.cleansUp?.(job, context)),
      acknowledged: isAcknowledged(job),
      stopPending: isStopPending(job),
      terminating: kind.hasTerminatingPods?.(job),
      ready: kind.isReady(job, podSets ?? [], context),
      countsRunningPods: kind.countsRunningPods,
      reusesPodNames: kind.reusesPodNames,
      deleting,
      outcome: kind.outcome?.(job),
      reclaimable: kind.reclaimable?.(job, podSets ?? [], context),
      onHold: kind.onHold?.(job),
      // A job that was stored without the gate would grow past its quota, so it is not treated as elastic.
      elastic:
        grows(job, context) && podSets?.some(hasElasticGate)
          ? { isReadyWith: (granted) => kind.isReady(job, granted, context) }
          : undefined,
      warnings: problems.map(({ path, message }) => warning(job, 'ErrWorkloadCompose', `${path}: ${message}`)),
      start(placements, originals) {
        if (kind.isStopping?.(job)) return this.stop({ reason: 'NotAdmitted', message: '', podSets: undefined });
        if (!podSets || !isSuspended(job)) return [];
        // A stop whose restore was refused has left the last flavor's nodes in the templates.
        const bare = isAnyPlaced(podSets) ? restore(job, originals, podSets) : job;
        const placed = place(bare, placements, bare === job ? podSets : (kind.podSets(bare, context) ?? podSets));
        const resumed = flagged(placed, false);
        return kind.start?.(job, { placed, resumed, placements }, context) ?? update(job, resumed);
      },
      stop({ podSets: originals }) {
        const suspended = flagged(job, true);
        const restored = podSets && originals ? restore(suspended, originals, podSets) : suspended;
        return kind.stop?.(job, { suspended, restored }) ?? update(job, restored);
      },
      pause: () => update(job, flagged(job, true)),
    };
  }

  // Without a remote job, no operator would ever clear a status that says that Pods run.
  const statusOf = (job: T, remote: T | undefined): unknown =>
    !remote && kind.isActive(job) ? undefined : getIn(remote ?? job, ['status']);

  return {
    name: kind.name,
    kind: kind.kind,
    heldBy: 'suspend',
    heldCondition: `object${kind.suspendPath.map((step) => `[?${JSON.stringify(step)}]`).join('')}.orValue(false) == true`,
    reads: kind.reads,
    rules: kind.rules,
    canBeElastic: kind.canBeElastic,
    delegation: kind.delegation && { statusOf, ...kind.delegation },
    upkeep: kind.upkeep?.bind(kind),
    manages: (job) => kind.manages?.(job),
    hold,
    isSuspended,
    podSets: (job, context) => kind.podSets(job, context),
    refusals: (job, review) => kind.refusals?.(job, review) ?? [],
    hazardUnderKueue: (job, context) => kind.hazardUnderKueue?.(job, context),
    units: ([job], context) => [unitOf(job, context)],
  };
}
