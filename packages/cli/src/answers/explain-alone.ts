// `explain` without the manager.
import { InputError, keyOf, kinds, type Workload } from '@sluice/api';
import type { Client } from '@sluice/kube';
import { explain, explainFromStatus, explainReads, lastOfEach, ownedBy, selectShown } from '@sluice/simulator';
import type { ClusterState, Explanation, JobExplanation } from '@sluice/simulator';
import { ifForbidden, type Cluster } from '../cluster/open.ts';
import { isWorkload } from '../cluster/stored.ts';
import { readConfigSource } from '../files/configuration.ts';
import { readFiles, stateOf, warnOfUnloaded, type AnswerFlags } from './files.ts';
import { listParsed, readCluster } from './live.ts';
import { visibleContextOf } from './visible-context.ts';

export async function explainInFiles(target: string, paths: string[], flags: AnswerFlags): Promise<JobExplanation> {
  const contents = await readFiles(paths);
  const configSource = (await readConfigSource(flags.config)) ?? contents.configSource;
  warnOfUnloaded(configSource);
  const state = await stateOf({ ...contents, configSource, mayBeBroken: true }, flags.namespace);
  const [, type, name] = /^([^/.]+)[^/]*\/([^/]+)$/.exec(target) ?? [];
  if (!type) throw new InputError(`${JSON.stringify(target)} must have the form TYPE/NAME, such as job/train`);
  const isTarget = (object: { kind: string; name: string }): boolean =>
    object.name === name && [object.kind, `${object.kind}s`].some((form) => form.toLowerCase() === type.toLowerCase());
  const workloads = state.objects
    .filter(isWorkload)
    .filter(({ metadata }) => (flags.namespace ?? metadata.namespace) === metadata.namespace)
    .filter(({ kind, metadata }) => [{ kind, ...metadata }, ...(metadata.ownerReferences ?? [])].some(isTarget));
  const problem = state.submissions.find(({ job }) => isTarget({ kind: job.kind, ...job.metadata }))?.problem;
  if (workloads.length === 0)
    throw new InputError(`the files have no Workload for ${target}${problem ? `: ${problem}` : ''}`);
  const namespaces = new Set(workloads.map(({ metadata }) => metadata.namespace));
  if (namespaces.size > 1)
    throw new InputError(`${target} is in several namespaces. Choose one with -n: ${[...namespaces].join(', ')}`);
  const { shown, omitted } = selectShown(workloads);
  return { explanations: shown.map((workload) => explain(state, keyOf(workload))), omitted, now: state.now };
}

/** Reads as much of the cluster as the user may. The result explains the Workloads of some owners. */
export async function explainerOf(
  { client, namespace }: Cluster,
  configFile: string | undefined,
): Promise<(uids: readonly (string | undefined)[]) => Promise<JobExplanation>> {
  const state = await readCluster(client, configFile, { cached: true }).catch(ifForbidden(undefined));
  const candidates = state?.objects.filter(isWorkload) ?? (await listParsed(client, kinds.Workload, { namespace }));
  const now = state?.now ?? Date.now();
  const explainOne = async (workload: Workload): Promise<Explanation> =>
    state
      ? explainWithPods(client, state, workload)
      : explainFromStatus(workload, now, await visibleContextOf(workload, candidates, client));
  return async (uids) => {
    const { shown, omitted } = selectShown(ownedBy(candidates, uids));
    return { explanations: await Promise.all(shown.map(explainOne)), omitted, now };
  };
}

async function explainWithPods(client: Client, state: ClusterState, workload: Workload): Promise<Explanation> {
  const selection = explainReads(workload).pods;
  const pods = selection ? await listParsed(client, kinds.Pod, selection).catch(ifForbidden([])) : [];
  const objects = pods.length > 0 ? lastOfEach([...state.objects, ...pods]) : state.objects;
  return explain({ ...state, objects }, keyOf(workload));
}
