import { Keys, isTrue, kinds, type Workload } from '@sluice/api';
import { warning, type KubeEvent } from '../../base/effects.ts';
import { byOwnerUid, type Lookup } from '../../base/lookup.ts';
import { controllerOf } from '../../base/metadata.ts';
import type { Unit } from '../../sdk/contract.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';
import { chainOf } from '../elastic/chain.ts';
import { matches } from './matching.ts';

/** A unit and the Workload that it runs under. */
export interface Pairing {
  readonly unit: Unit;
  readonly workload: Workload | undefined;
  /** Someone else makes the Workload, so the unit may only adopt it. */
  readonly prebuilt: boolean;
  /** Set if the Workload of the unit's name belongs to something else. */
  readonly conflict?: KubeEvent;
  /** All Workloads of an elastic unit, of which `workload` is the current one. */
  readonly slices?: readonly Workload[];
}

export function pairWithWorkload(unit: Unit, cluster: Lookup): Pairing {
  const pairing = pairWithOne(unit, cluster);
  if (!unit.elastic) return pairing;
  const slices = [...new Set([...controlledBy(unit, cluster), ...(pairing.workload ? [pairing.workload] : [])])];
  return { ...pairing, workload: chainOf(slices).current, slices };
}

function controlledBy({ job: { metadata } }: Unit, cluster: Lookup): Workload[] {
  const owned = cluster.list(kinds.Workload, byOwnerUid, metadata.uid ?? '');
  return owned.filter((workload) => controllerOf(workload)?.uid === metadata.uid);
}

function pairWithOne(unit: Unit, cluster: Lookup): Pairing {
  const { namespace } = unit.job.metadata;
  const prebuiltName = prebuiltNameOf(unit.job);
  if (prebuiltName) {
    const found = cluster.get(kinds.Workload, prebuiltName, namespace);
    if (!found || mayAdopt(unit, found)) return { unit, workload: found, prebuilt: true };
    const message = `The prebuilt Workload ${prebuiltName} belongs to another job, or has finished`;
    return { unit, workload: undefined, prebuilt: true, conflict: warning(unit.job, 'WorkloadNotOwned', message) };
  }
  if (unit.group) {
    const found = cluster.get(kinds.Workload, unit.workloadName, namespace);
    if (!found || isGroupWorkloadOf(unit, found)) return { unit, workload: found, prebuilt: false };
    const message = `The Workload ${unit.workloadName} exists, and is not this group's`;
    return { unit, workload: undefined, prebuilt: false, conflict: warning(unit.job, 'WorkloadNameConflict', message) };
  }
  const own = controlledBy(unit, cluster);
  // Of several Workloads, prefer the one that the job was started under, then one with quota, then ours by name.
  const started = unit.podSets?.[0]?.template.metadata?.annotations?.[Keys.workload];
  const rankOf = (one: Workload): number =>
    4 * Number(one.metadata.name === started) +
    2 * Number(isTrue(one, 'QuotaReserved')) +
    Number(one.metadata.name === unit.workloadName);
  const ranked = own.toSorted((a, b) => rankOf(b) - rankOf(a));
  const candidates = own.length > 1 && !unit.elastic ? ranked : [];
  const workload = candidates.find((one) => one.metadata.name === started || matches(unit, one)) ?? ranked[0];
  return { unit, workload, prebuilt: false };
}

/** A group of another kind, such as Pods named after a StatefulSet's Workload, must not run on its quota. */
function isGroupWorkloadOf({ job }: Unit, workload: Workload): boolean {
  return workload.metadata.annotations?.[Keys.isGroupWorkload] === 'true' && isForKind(workload, job.kind);
}

/** Whether a Workload stands for a job of this kind. Kueue also makes a StatefulSet's Pods owners of its Workload. */
export function isForKind(workload: Workload, kind: string): boolean {
  const { annotations, ownerReferences } = workload.metadata;
  const stated = annotations?.[Keys.jobOwnerGvk]?.split('Kind=')[1];
  return (controllerOf(workload)?.kind ?? stated ?? ownerReferences?.[0]?.kind ?? kind) === kind;
}

function mayAdopt(unit: Unit, workload: Workload): boolean {
  const controller = controllerOf(workload);
  if (controller) return controller.uid === unit.job.metadata.uid;
  const owners = workload.metadata.ownerReferences ?? [];
  const sharedByOthers = workload.metadata.annotations?.[Keys.isGroupWorkload] === 'true' && owners.length > 0;
  if (!unit.group) return !sharedByOthers && !isTrue(workload, 'Finished');
  // Only Pods share a Workload. A second StatefulSet would run on the first one's quota.
  const { kind, metadata } = unit.job;
  const [rival] = kind === 'Pod' ? [] : owners.filter((owner) => owner.kind === kind);
  if (rival && rival.uid !== metadata.uid) return false;
  return sharedByOthers ? isGroupWorkloadOf(unit, workload) : true;
}
