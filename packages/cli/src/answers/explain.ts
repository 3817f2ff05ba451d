import { InputError, Keys, holdsQuota, isTrue, keyOf, kinds, type KubeObject, type Workload } from '@sluice/api';
import { controllerOf, queueNameOf } from '@sluice/core';
import type { Client } from '@sluice/kube';
import { explain, explainFromStatus, kubectlName, type Explanation } from '@sluice/simulator';
import { discoveryOf, getTarget } from '../cluster/discovery.ts';
import { ifForbidden, openCluster } from '../cluster/open.ts';
import { isWorkload, podSelectorOf } from '../cluster/stored.ts';
import { readConfigSource } from '../files/configuration.ts';
import { printJson } from '../terminal/text.ts';
import { drawExplanation } from './draw-explanation.ts';
import { readFiles, stateOf, warnOfUnloaded, type AnswerFlags } from './files.ts';
import { listParsed, readCluster } from './live.ts';
import { visibleContextOf } from './visible-context.ts';

/** A Deployment has a Workload for each Pod, and they mostly wait for the same reason. */
const MOST_EXPLAINED = 3;

export async function explainJob(target: string, flags: AnswerFlags): Promise<void> {
  const { filename } = flags;
  const { answers, now, omitted } = await (filename ? inFiles(target, filename, flags) : inCluster(target, flags));
  if (flags.output === 'json') return printJson(answers.length === 1 ? answers[0] : answers);
  const more = omitted > 0 ? [`${omitted} more of its Workloads are not shown. Ask about one as workload/NAME.`] : [];
  console.log([...answers.map((answer) => drawExplanation(answer, now)), ...more].join('\n\n'));
}

interface Answers {
  readonly answers: readonly Explanation[];
  readonly omitted: number;
  readonly now: number;
}

/** Pending Workloads come first. A finished one is shown only if there is no other. */
function selectShown(workloads: readonly Workload[]): { shown: Workload[]; omitted: number } {
  const open = workloads.filter((workload) => !isTrue(workload, 'Finished') || holdsQuota(workload));
  const all = open.length > 0 ? open : workloads.slice(-1);
  const shown = all
    .toSorted((a, b) => Number(isTrue(a, 'Admitted')) - Number(isTrue(b, 'Admitted')))
    .slice(0, MOST_EXPLAINED);
  return { shown, omitted: all.length - shown.length };
}

async function inFiles(target: string, paths: string[], flags: AnswerFlags): Promise<Answers> {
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
  return { answers: shown.map((workload) => explain(state, keyOf(workload))), omitted, now: state.now };
}

async function inCluster(target: string, flags: AnswerFlags): Promise<Answers> {
  await using cluster = await openCluster(flags);
  const { client, namespace } = cluster;
  const [job, state] = await Promise.all([
    getTarget(cluster, target),
    readCluster(client, flags.config, { cached: true }).catch(ifForbidden(undefined)),
  ]);
  const candidates = state?.objects.filter(isWorkload) ?? (await listParsed(client, kinds.Workload, { namespace }));
  const { shown, omitted } = selectShown(await workloadsOf(job, candidates, client));
  if (shown.length === 0)
    throw new InputError(`${kubectlName({ kind: job.kind, name: job.metadata.name })} has no Workload${hintFor(job)}`);
  const now = state?.now ?? Date.now();
  const answers = shown.map(async (workload) =>
    state
      ? explain(state, keyOf(workload))
      : explainFromStatus(workload, now, await visibleContextOf(workload, candidates, client)),
  );
  return { answers: await Promise.all(answers), omitted, now };
}

const hintFor = (job: KubeObject): string =>
  queueNameOf(job)
    ? '. Its Events may say why, and "sluice doctor" checks that its kind is managed'
    : `, and names no queue in the label ${Keys.queueName}`;

const MOST_ANCESTORS = 10;

/** The job's own Workloads, or else those of its Pods, or else those of its owner. */
async function workloadsOf(
  job: KubeObject,
  workloads: readonly Workload[],
  client: Client,
  depth = 0,
): Promise<Workload[]> {
  const ownedBy = (owners: readonly KubeObject[]): Workload[] => {
    const uids = new Set(owners.map(({ metadata }) => metadata.uid));
    return workloads.filter(({ metadata }) =>
      [metadata, ...(metadata.ownerReferences ?? [])].some(({ uid }) => uids.has(uid)),
    );
  };
  const own = ownedBy([job]);
  if (own.length > 0) return own;
  const { namespace } = job.metadata;
  const labelSelector = podSelectorOf(job);
  const ofPods = labelSelector ? ownedBy(await client.list(kinds.Pod, { namespace, labelSelector })) : [];
  const owner = controllerOf(job);
  if (ofPods.length > 0 || !owner || depth === MOST_ANCESTORS) return ofPods;
  const type = await discoveryOf(client).typeOf(owner);
  const parent = type && (await client.get(type, { namespace, name: owner.name }));
  return parent ? workloadsOf(parent, workloads, client, depth + 1) : [];
}
