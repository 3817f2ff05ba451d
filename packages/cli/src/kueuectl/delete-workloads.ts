import { createInterface } from 'node:readline';
import { groupOf, InputError, keyOf, kinds, type KubeObject, type ResourceType } from '@sluice/api';
import { ApiError, hasStatus, type Discovery } from '@sluice/kube';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { discoveryOf, getObject } from '../cluster/discovery.ts';
import { openCluster, type Cluster } from '../cluster/open.ts';
import { sanitize } from '../terminal/text.ts';
import type { DryRun } from './flags.ts';
import { dryRunNote, fullName } from './output.ts';

export interface DeleteFlags extends ConnectionFlags {
  all?: boolean;
  allNamespaces?: boolean;
  yes?: boolean;
  dryRun: DryRun;
}

interface Target {
  type: ResourceType;
  label: string;
  metadata: { namespace?: string; name: string; uid?: string };
}

/** Deletes the jobs that own the Workloads, since the manager would recreate a Workload whose job still exists. */
export async function deleteWorkloads(names: string[], flags: DeleteFlags): Promise<void> {
  if (flags.allNamespaces && !flags.all) throw new InputError('--all-namespaces goes only with --all');
  if (names.length > 0 === Boolean(flags.all)) throw new InputError('name one or more Workloads, or else give --all');
  await using cluster = await openCluster(flags);
  const faults: string[] = [];
  const collectFault = (error: unknown): undefined => {
    if (!(error instanceof InputError || error instanceof ApiError)) throw error;
    faults.push(error.message);
  };

  const workloads = flags.all
    ? await cluster.client.list(kinds.Workload, { namespace: flags.allNamespaces ? undefined : cluster.namespace })
    : [];
  for (const name of new Set(names)) {
    const workload = await getObject(cluster, kinds.Workload, name).catch(collectFault);
    if (workload) workloads.push(workload);
  }
  if (flags.all && workloads.length === 0) console.error('No resources found');

  const discovery = discoveryOf(cluster.client);
  const owners = new Map<KubeObject, Target[]>();
  for (const workload of workloads) {
    const targets = await ownersOf(workload, discovery).catch(collectFault);
    if (targets) owners.set(workload, targets);
  }
  if (!flags.yes && flags.dryRun === 'none' && !(await confirm(owners))) throw new InputError('nothing was deleted');

  const deleted = new Set<string | undefined>();
  const deleteOne = async (workload: KubeObject, targets: Target[]): Promise<void> => {
    for (const target of targets) {
      if (!deleted.has(target.metadata.uid) && (await remove(cluster, target, flags.dryRun)))
        deleted.add(target.metadata.uid);
    }
    if (targets.some(({ metadata }) => deleted.has(metadata.uid))) return;
    const itself = { type: kinds.Workload, label: fullName(workload), metadata: workload.metadata };
    await remove(cluster, itself, flags.dryRun);
  };
  for (const [workload, targets] of owners) await deleteOne(workload, targets).catch(collectFault);
  if (faults.length > 0) throw new InputError([...new Set(faults)]);
}

async function ownersOf(workload: KubeObject, discovery: Discovery): Promise<Target[]> {
  const { namespace, ownerReferences = [] } = workload.metadata;
  const targets: Target[] = [];
  for (const { apiVersion, kind, name, uid } of ownerReferences) {
    const type = await discovery.typeOf({ apiVersion, kind });
    if (!type)
      throw new InputError(
        `Workload ${keyOf(workload)}: the cluster does not serve its owner's kind, ${kind} of ${apiVersion}`,
      );
    const resource = [type.plural, groupOf(apiVersion)].filter(Boolean).join('.');
    targets.push({ type, label: sanitize(`${resource}/${name}`), metadata: { namespace, name, uid } });
  }
  return targets;
}

async function confirm(owners: Map<KubeObject, Target[]>): Promise<boolean> {
  const lines = [...owners].flatMap(([workload, targets]) =>
    targets.map(({ label }) => `  - ${label}, which owns the Workload ${sanitize(keyOf(workload))}\n`),
  );
  if (lines.length === 0) return true;
  process.stdout.write(`This also deletes these, with their Pods:\n${lines.join('')}Go on? (y/n) `);
  const answers = createInterface({ input: process.stdin });
  const { value = '' } = (await answers[Symbol.asyncIterator]().next()) as { value?: string };
  answers.close();
  if (!process.stdin.isTTY) console.log();
  return /^y(es)?$/i.test(value.trim());
}

/** False if the object is gone, or if another one has taken its name. */
async function remove({ client }: Cluster, { type, label, metadata }: Target, dryRun: DryRun): Promise<boolean> {
  const { uid } = metadata;
  const options = { preconditions: { uid }, dryRun: dryRun === 'server' };
  const existed =
    dryRun === 'client'
      ? (await client.get(type, metadata))?.metadata.uid === uid
      : await client
          .delete(type, metadata, options)
          .catch((error: unknown) => (hasStatus(error, 409) ? false : Promise.reject(error)));
  if (existed) console.log(`${label} deleted${dryRunNote(dryRun)}`);
  return existed;
}
