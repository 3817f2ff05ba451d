// Loading the scheduler and the schemas would take longer than the manager's answer, so they are imported on demand.
import type { KubeObject } from '@sluice/api';
import { InputError } from '@sluice/api/errors';
import type { Client } from '@sluice/kube';
import type { JobExplanation } from '@sluice/simulator';
import { discoveryOf, getObject, resolveTarget } from '../cluster/discovery.ts';
import { openCluster, type Cluster } from '../cluster/open.ts';
import { ask } from '../cluster/query.ts';
import { printJson } from '../terminal/text.ts';
import { drawExplanation } from './draw-explanation.ts';
import type { AnswerFlags } from './files.ts';
import { drawPastJob, pastJobOf, type PastJob } from './past-job.ts';

const MOST_ANCESTORS = 10;

/** Explains the Workloads that have one of these UIDs, or an owner that has. */
type ExplainOwned = (uids: readonly (string | undefined)[]) => Promise<JobExplanation>;

export async function explainJob(target: string, flags: AnswerFlags): Promise<void> {
  const answer = flags.filename
    ? await (await import('./explain-alone.ts')).explainInFiles(target, flags.filename, flags)
    : await inCluster(target, flags);
  if ('runs' in answer) return flags.output ? printJson(answer) : console.log(drawPastJob(answer, Date.now()));
  const { explanations, now, omitted } = answer;
  if (flags.output === 'json') return printJson(explanations.length === 1 ? explanations[0] : explanations);
  const more = omitted > 0 ? [`${omitted} more of its Workloads are not shown. Ask about one as workload/NAME.`] : [];
  console.log([...explanations.map((each) => drawExplanation(each, now)), ...more].join('\n\n'));
}

async function inCluster(target: string, flags: AnswerFlags): Promise<JobExplanation | PastJob> {
  await using cluster = await openCluster(flags);
  const { type, name } = await resolveTarget(cluster, target);
  const orPast = async (error: unknown, since?: string): Promise<PastJob> =>
    (error instanceof InputError && (await pastJobOf(cluster, { kind: type.kind, name, since }))) ||
    Promise.reject(error);
  const job = await getObject(cluster, type, name).catch(orPast);
  if (!('metadata' in job)) return job;
  // An earlier job may have had the same name.
  return await explainPresent(cluster, job, flags).catch((error: unknown) =>
    orPast(error, job.metadata.creationTimestamp),
  );
}

async function explainPresent(cluster: Cluster, job: KubeObject, flags: AnswerFlags): Promise<JobExplanation> {
  const { client, namespace } = cluster;
  let alone: ExplainOwned | undefined;
  const explainOwned: ExplainOwned = async (uids) => {
    // The manager answers by its own Configuration.
    const question = { resource: 'explanations', namespace, spec: { uids } } as const;
    const answer = alone || flags.config ? undefined : await ask<JobExplanation>(client, question);
    return answer ?? (alone ??= await (await import('./explain-alone.ts')).explainerOf(cluster, flags.config))(uids);
  };
  const answer = await explainThrough(job, explainOwned, client);
  if (answer.explanations.length > 0) return answer;
  const [{ Keys }, { queueNameOf }] = await Promise.all([import('@sluice/api'), import('@sluice/core')]);
  const hint = queueNameOf(job)
    ? '. Its Events may say why, and "sluice doctor" checks that its kind is managed'
    : `, and names no queue in the label ${Keys.queueName}`;
  throw new InputError(`${job.kind.toLowerCase()}/${job.metadata.name} has no Workload${hint}`);
}

/** The job's own Workloads, or else those of its Pods, or else those of its owner. */
async function explainThrough(
  job: KubeObject,
  explainOwned: ExplainOwned,
  client: Client,
  depth = 0,
): Promise<JobExplanation> {
  const { namespace, uid, ownerReferences } = job.metadata;
  const own = await explainOwned([uid]);
  if (own.explanations.length > 0) return own;
  const [{ kinds }, { podSelectorOf }] = await Promise.all([import('@sluice/api'), import('../cluster/stored.ts')]);
  const labelSelector = podSelectorOf(job);
  const pods = labelSelector ? await client.list(kinds.Pod, { namespace, labelSelector }) : [];
  const ofPods = pods.length > 0 ? await explainOwned(pods.map(({ metadata }) => metadata.uid)) : own;
  const owner = ownerReferences?.find(({ controller }) => controller);
  if (ofPods.explanations.length > 0 || !owner || depth === MOST_ANCESTORS) return ofPods;
  const type = await discoveryOf(client).typeOf(owner);
  const parent = type && (await client.get(type, { namespace, name: owner.name }));
  return parent ? explainThrough(parent, explainOwned, client, depth + 1) : own;
}
