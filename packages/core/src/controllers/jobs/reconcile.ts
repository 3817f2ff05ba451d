import {
  Keys,
  holdsQuota,
  isTrue,
  keyOf,
  kinds,
  type Configuration,
  type KubeObject,
  type Workload,
} from '@sluice/api';
import { NO_EFFECTS, inSequence, mergeResults, normal, remove, warning, withEvent } from '../../base/effects.ts';
import type { Effect, ReconcileResult } from '../../base/effects.ts';
import { byOwnerUid, typeKey, type Context, type Lookup } from '../../base/lookup.ts';
import { controllerOf } from '../../base/metadata.ts';
import { mayRun, type PodContext } from '../../base/pods/lookup.ts';
import type { Adapter, Unit } from '../../sdk/contract.ts';
import { isAnyPlaced } from '../../sdk/templates.ts';
import { dropFinalizerAfterPods } from '../workloads/ending.ts';
import { reconcileUnit } from './life-cycle.ts';
import { pairWithWorkload, isForKind, type Pairing } from './pairing.ts';
import { parseTypeName, scopeOf, type JobContext, type Scope } from './scope.ts';
import { reconcileSlices } from './slice-life-cycle.ts';
import type { TakeoverContext } from './takeover.ts';

/** The next writes for a job, or for a group of objects that an adapter takes together. */
export function reconcileJobs<T extends KubeObject>(
  adapter: Adapter<T>,
  jobs: readonly [T, ...T[]],
  context: JobContext & TakeoverContext,
): ReconcileResult {
  const [job] = jobs;
  const { cluster } = context;
  const scope = scopeOf(adapter, job, context);
  const owned = workloadsOf(jobs, scope, cluster);
  const isRetained = jobs.some(({ metadata }) => metadata.finalizers?.includes(Keys.managed));
  if (scope.is === 'unmanaged' && owned.length === 0 && !isRetained) return NO_EFFECTS;

  const pairings = adapter.units(jobs, context).map((unit) => pairWithWorkload(unit, cluster));
  // A job that stops being managed is still reconciled until it has released its quota.
  const queued = pairings.filter(({ workload }) => scope.is === 'managed' || isCharged(workload));
  const paired = new Set(queued.flatMap(({ workload, slices = [] }) => [workload, ...slices]));
  const surplus = scope.is === 'untraceable' ? [] : owned.filter((workload) => !paired.has(workload));
  return mergeResults([
    ...queued.map((pairing) => {
      if (pairing.slices) return reconcileSlices(pairing, pairing.slices, context);
      const result = reconcileUnit(pairing, context);
      return queued.length > 1 ? withWorkloadKey(result, pairing) : result;
    }),
    ...pairings
      .filter((pairing) => !paired.has(pairing.workload))
      .map((pairing) => reconcileUnqueued(pairing, scope, context)),
    ...(scope.is === 'managed' ? jobs.map((each) => adapter.upkeep?.(each, context) ?? NO_EFFECTS) : []),
    ...surplus.map((workload) => deleteSurplus(workload, job, context)),
  ]);
}

function withWorkloadKey(result: ReconcileResult, { unit, workload }: Pairing): ReconcileResult {
  if (result.effects.length === 0) return result;
  const key = workload ? keyOf(workload) : `${unit.job.metadata.namespace}/${unit.workloadName}`;
  return { ...result, effects: result.effects.map((effect) => ({ ...effect, workload: key })) };
}

/** An earlier manager may have left a deactivated Workload with its admission but no PodsRemaining condition. */
const isCharged = (workload: Workload | undefined): boolean =>
  holdsQuota(workload) || (isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Finished'));

/** The Workloads that were made for these jobs. An owner reference alone does not make a Workload ours. */
function workloadsOf(jobs: readonly [KubeObject, ...KubeObject[]], scope: Scope, cluster: Lookup): Workload[] {
  const owned = jobs.flatMap(({ metadata }) => cluster.list(kinds.Workload, byOwnerUid, metadata.uid ?? ''));
  const isOurs = (workload: Workload): boolean =>
    workload.metadata.labels?.[Keys.jobUid] !== undefined ||
    workload.metadata.annotations?.[Keys.isGroupWorkload] === 'true' ||
    (scope.is === 'managed' && controllerOf(workload)?.uid === jobs[0].metadata.uid);
  return [...new Set(owned)].filter((workload) => isOurs(workload) && isForKind(workload, jobs[0].kind));
}

function deleteSurplus(workload: Workload, job: KubeObject, context: PodContext): ReconcileResult {
  // A finished Workload is kept, except a group's: that has a fixed name, which the next one needs.
  if (isTrue(workload, 'Finished') && controllerOf(workload)) return dropFinalizerAfterPods(workload, context);
  const deleted = normal(job, 'DeletedWorkload', `Deleted Workload ${keyOf(workload)}, which it no longer needs`);
  return inSequence(
    () => withEvent(remove(workload), deleted),
    () => dropFinalizerAfterPods(workload, context),
  );
}

/** Reconciles a unit that is not queued itself: it is unmanaged, a child job, or of unknown ownership. */
function reconcileUnqueued({ unit }: Pairing, scope: Scope, context: Context): ReconcileResult {
  if (scope.is === 'unmanaged') return { effects: unit.upkeep?.(undefined) ?? [] };
  if (scope.is === 'child') return { effects: pauseChild(scope, unit, context) };
  // The garbage collector deals with a job whose owner is gone.
  if (scope.is !== 'untraceable' || scope.reason === 'OwnerNotFound') return NO_EFFECTS;
  return { effects: [], warnings: [warning(unit.job, scope.reason, `It cannot be queued: ${scope.message}`)] };
}

type ChildScope = Extract<Scope, { is: 'child' }>;

/** Only the Pods of a child that has a start in its templates are charged if they run late, so any other is still suspended. */
function isLeftToOperator(
  { ancestor, isCleanup }: ChildScope,
  { podSets = [] }: Unit,
  { featureGates, integrations }: Configuration,
): boolean {
  if (!featureGates.SkipChildJobSuspension) return isCleanup && isAnyPlaced(podSets);
  const isExternal = integrations.externalFrameworks.some(
    (entry) => typeKey(parseTypeName(entry)) === typeKey(ancestor),
  );
  return isExternal || isAnyPlaced(podSets);
}

/** A child runs on its ancestor's quota, so it must not run while there is none. */
function pauseChild(scope: ChildScope, unit: Unit, { cluster, configuration }: Context): readonly Effect[] {
  if (unit.outcome || unit.deleting || !unit.pause || isLeftToOperator(scope, unit, configuration)) return [];
  const { ancestor } = scope;
  const workloads = cluster.list(kinds.Workload, byOwnerUid, ancestor.metadata.uid ?? '');
  if (workloads.some((workload) => mayRun(workload) && !isTrue(workload, 'Finished'))) return [];
  const message = `${ancestor.kind} ${ancestor.metadata.name}, on whose quota it runs, is not admitted`;
  return withEvent(unit.pause(), normal(unit.job, 'Suspended', message));
}
