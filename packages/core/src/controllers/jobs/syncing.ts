import { Keys, isTrue, type Workload } from '@sluice/api';
import { normal, update, withEvent, type ReconcileResult } from '../../base/effects.ts';
import { setIn } from '../../base/json.ts';
import type { Lookup } from '../../base/lookup.ts';
import { withAnnotations, withLabels } from '../../base/metadata.ts';
import type { Unit } from '../../sdk/contract.ts';
import { queueNameOf } from '../../sdk/naming.ts';
import { withDependenciesOf } from '../dependencies/copying.ts';
import { ownersOf } from './compose.ts';
import type { Pairing } from './pairing.ts';
import { editedPriority } from './priority.ts';

/** Makes the unit's objects owners of the Workload: on adoption, and as members join a group. */
export function adopt(unit: Unit, workload: Workload): ReconcileResult {
  const present = workload.metadata.ownerReferences ?? [];
  const known = new Map(present.map((owner) => [owner.uid, owner]));
  const added = ownersOf(unit).filter(
    ({ uid, controller }) => !known.has(uid) || (controller && !known.get(uid)?.controller),
  );
  if (added.length === 0) return { effects: [] };
  const owners = [...present.filter(({ uid }) => !added.some((owner) => owner.uid === uid)), ...added];
  const owned = setIn(workload, ['metadata', 'ownerReferences'], owners);
  if (!unit.group) return { effects: update(workload, withLabels(owned, { [Keys.jobUid]: unit.job.metadata.uid })) };
  const event = normal(workload, 'OwnerReferencesAdded', `Added ${added.length} owner references`);
  // The annotation keeps jobs of other kinds from adopting a prebuilt Workload.
  const marked = withAnnotations(owned, present.length === 0 ? { [Keys.isGroupWorkload]: 'true' } : {});
  return { effects: withEvent(update(workload, marked), event) };
}

/** Carries over to the Workload what may change on a job: its admission gates, dependencies, priority class and queue. */
export function syncJobFields(pairing: Pairing, workload: Workload, cluster: Lookup): ReconcileResult {
  const { unit, prebuilt } = pairing;
  const { job } = unit;
  const gates = { [Keys.admissionGatedBy]: job.metadata.annotations?.[Keys.admissionGatedBy] };
  // Admission gates can only be removed. Those of a prebuilt Workload belong to whoever created it.
  const followsGates = !prebuilt && workload.metadata.annotations?.[Keys.admissionGatedBy] !== undefined;
  let next = followsGates ? withAnnotations(workload, gates) : workload;
  if (!prebuilt) next = withDependenciesOf(unit, next);

  const queueName = queueNameOf(job);
  if (queueName && !unit.keepsQueue && !isTrue(workload, 'QuotaReserved')) {
    next = setIn(next, ['spec', 'queueName'], queueName);
  }
  const priority = editedPriority(pairing, workload, cluster);
  if (priority && 'about' in priority) return { effects: update(workload, next), warnings: [priority] };
  return { effects: update(workload, priority ? { ...next, spec: { ...next.spec, ...priority } } : next) };
}
