// Concurrent admission: keeps a variant of a Workload for each flavor, and gives it the admission of the best.
// From then on the parent holds the quota itself, so that quota follows its Pods as for any other Workload.
import { HANDED_OVER, Keys, findCondition, holdsQuota, isHandedOver, isTrue, keyOf, variantOf } from '@sluice/api';
import type { Admission, AdmissionCheckState, ClusterQueueSpec, Configuration, Workload } from '@sluice/api';
import { NO_EFFECTS, create, inSequence, mergeResults, normal, remove, update, withEvent } from '../../base/effects.ts';
import type { Effect, ReconcileResult } from '../../base/effects.ts';
import { flavorsOf } from '../../base/flavors.ts';
import { setIn } from '../../base/json.ts';
import type { Standing } from '../../scheduler/model/standing.ts';
import { flavorNamesOf, mayMove } from '../../scheduler/policies/concurrent-admission/moves.ts';
import { deactivate } from '../workloads/deactivation.ts';
import { editStatus } from '../workloads/draft.ts';
import { FLAVOR_MIGRATION, VARIANT_EVICTED, evict, release } from '../workloads/eviction.ts';
import { asUnwanted, isCopyOf, isUnwanted, variantFor, withMetadataOf } from './compose.ts';
import { openNextGate } from './preemption-gates.ts';

export interface VariantContext {
  readonly configuration: Configuration;
  readonly now: number;
  standingOf(this: void, workload: Workload): Standing | undefined;
}

export interface VariantResult extends ReconcileResult {
  /** For `Scheduler.handOver`. The parent's own reconciler then stores it, as it does any reservation. */
  readonly handOver?: {
    readonly variant: string;
    readonly admission: Admission;
    readonly checks: AdmissionCheckState[];
  };
}

const flavorOf = (variant: Workload): string => variantOf(variant)?.flavor ?? '';

const runsOn = ({ status }: Workload): string | undefined => status?.admission?.podSetAssignments.flatMap(flavorsOf)[0];

const isAdmitted = (variant: Workload): boolean =>
  isTrue(variant, 'Admitted') && variant.spec.active && !isTrue(variant, 'Evicted');

export function reconcileVariants(
  parent: Workload | undefined,
  variants: readonly Workload[],
  context: VariantContext,
): VariantResult {
  const standing = parent && context.standingOf(parent);
  if (standing?.reservation) return NO_EFFECTS;
  const queue = standing?.hasVariants ? standing.queue.clusterQueue?.spec : undefined;
  const runs = holdsQuota(parent);
  const isOver = isTrue(parent, 'Finished') || parent?.metadata.deletionTimestamp !== undefined;
  if (!parent || !queue || isOver || !(runs || standing?.verdict?.kind === 'triedByFlavor'))
    return { effects: variants.flatMap(remove) };

  const isInUse = (variant: Workload): boolean =>
    isHandedOver(variant) ||
    (runs && isTrue(variant, 'Admitted') && (runsOn(parent) ?? flavorOf(variant)) === flavorOf(variant));
  const [used, others] = [variants.filter(isInUse), variants.filter((variant) => !isInUse(variant))];
  const ofUsed = used.flatMap((variant) => follow(variant, parent, context.now));
  return ofUsed.length > 0 ? { effects: ofUsed } : pursue(parent, others, queue, context);
}

/** The variant that the parent runs under stays, since its admission checks go on for as long as the job does. */
function follow(variant: Workload, parent: Workload, now: number): Effect[] {
  const evicted = isTrue(variant, 'Evicted') ? findCondition(variant, 'Evicted') : undefined;
  if (!isHandedOver(variant)) {
    return editStatus(variant, now, (draft) => {
      draft.set(HANDED_OVER, true, HANDED_OVER, `Workload ${parent.metadata.name} holds its quota`);
      draft.prioritize('act');
    });
  }
  if (holdsQuota(parent)) {
    const message = `Its variant for flavor ${flavorOf(variant)} was evicted: ${evicted?.message}`;
    return evicted ? stop(parent, VARIANT_EVICTED, message, now) : [];
  }
  // One that a check has evicted is kept, with its backoff or its rejection.
  return evicted ? giveBack(variant, now) : remove(variant);
}

function pursue(
  parent: Workload,
  variants: readonly Workload[],
  queue: ClusterQueueSpec,
  context: VariantContext,
): VariantResult {
  const { configuration, now, standingOf } = context;
  const runs = holdsQuota(parent);
  const current = variants.filter((each) => isCopyOf(each, parent));
  const copies = new Map(current.filter((each) => !isUnwanted(each)).map((each) => [flavorOf(each), each]));
  const open = flavorNamesOf(queue).filter((flavor) => !runs || mayMove(queue, runsOn(parent), flavor));
  const isStaying = (variant: Workload): boolean => !standingOf(variant)?.preemption && !standingOf(variant)?.eviction;
  const winner = open.flatMap((flavor) => copies.get(flavor) ?? []).find((each) => isAdmitted(each) && isStaying(each));
  const admission = winner?.status?.admission;
  if (winner && admission && !runs)
    return { effects: [], handOver: { variant: keyOf(winner), admission, checks: resultsOfChecks(winner) } };

  const best = winner && flavorOf(winner);
  const wanted = open.filter((flavor) => !winner || flavor === best || mayMove(queue, best, flavor));
  const kept = wanted.flatMap((flavor) => copies.get(flavor) ?? []);
  const active = kept.filter(({ spec }) => spec.active);
  // A variant is replaced when its flavor becomes wanted or unwanted, so that no quota, check or backoff carries over.
  const unwanted = flavorNamesOf(queue).filter((flavor) => !wanted.includes(flavor) && flavor !== runsOn(parent));
  const idle = current.filter((each) => isUnwanted(each) && !each.spec.active && unwanted.includes(flavorOf(each)));

  function createNext(): Effect[] {
    // One at a time, so that none is tried before those that are preferred to it.
    const flavor = wanted.find((each) => !copies.has(each));
    if (flavor === undefined || kept.some((each) => standingOf(each)?.reservation)) return [];
    const variant = variantFor(parent, flavor, queue, configuration);
    const created = normal(parent, 'CreatedVariant', `Created Workload ${keyOf(variant)} for flavor ${flavor}`);
    return withEvent(create(variant), created).map((effect) => ({ ...effect, urgency: 'admit' }));
  }
  function createUnwanted(): Effect[] {
    const missing = winner ? [] : unwanted.filter((flavor) => !variants.some((each) => flavorOf(each) === flavor));
    return missing.flatMap((flavor) => create(asUnwanted(variantFor(parent, flavor, queue, configuration))));
  }
  function settle(): Effect[] {
    if (winner) return stop(parent, FLAVOR_MIGRATION, `It moves to the preferred flavor ${best}`, now);
    if (runs || active.length > 0 || kept.length === 0 || kept.length < wanted.length) return [];
    return editStatus(parent, now, (draft) => deactivate(draft, 'AdmissionCheck', 'Every flavor has rejected it'));
  }

  return mergeResults([
    { effects: kept.flatMap((variant) => (isTrue(variant, 'Evicted') ? giveBack(variant, now) : [])) },
    inSequence(
      () => update(parent, setIn(parent, ['metadata', 'labels', Keys.concurrentAdmissionParent], 'true')),
      () => variants.filter((variant) => !kept.includes(variant) && !idle.includes(variant)).flatMap(remove),
      settle,
      createNext,
      () => openNextGate(active, (variant) => standingOf(variant)?.verdict, now),
      // One at a time, so that a boost of its priority lets it preempt in the preferred flavor first.
      () => kept.flatMap((variant) => update(variant, withMetadataOf(parent, variant))).slice(0, 1),
      createUnwanted,
    ),
  ]);
}

const stop = (parent: Workload, reason: string, message: string, now: number): Effect[] =>
  editStatus(parent, now, (draft) => evict(draft, { reason, message }));

/** A variant has no Pods to wait for. */
function giveBack(variant: Workload, now: number): Effect[] {
  if (!isTrue(variant, 'QuotaReserved')) return [];
  return editStatus(variant, now, (draft) => {
    release(draft);
    draft.unset(HANDED_OVER);
  });
}

/** The job needs what the checks add to its Pods. Under other names, their controllers do not run them a second time. */
const resultsOfChecks = ({ status }: Workload): AdmissionCheckState[] =>
  (status?.admissionChecks ?? [])
    .filter(({ podSetUpdates }) => podSetUpdates?.length)
    .map((check) => ({ ...check, name: `${check.name}.variant` }));
