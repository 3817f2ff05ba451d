import { setTimeout } from 'node:timers/promises';
import { InputError, firstFew, kinds, type KubeObject } from '@sluice/api';
import { hasStatus, messageOf, type Client } from '@sluice/kube';
import type { JobExplanation, PlanResult } from '@sluice/simulator';
import { drawExplanation } from '../answers/draw-explanation.ts';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { ifForbidden, openCluster, type Cluster } from '../cluster/open.ts';
import { ask } from '../cluster/query.ts';
import { warn } from '../terminal/text.ts';
import { manifestsOf, type JobFlags, type Manifests } from './manifests.ts';

export interface SubmitFlags extends JobFlags, ConnectionFlags {
  queue?: string;
  dryRun?: boolean;
  output?: 'name';
}

const JOB = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true };
const SERVICE = { apiVersion: 'v1', kind: 'Service', plural: 'services', namespaced: true };
/** How long a busy manager is given to make the job's Workload. */
const WORKLOAD_MS = 500;

export async function submit(words: readonly string[], flags: SubmitFlags): Promise<void> {
  // Otherwise an argument of the command could be taken for one of our flags.
  if (words.length > 0 && process.argv.at(-words.length - 1) !== '--')
    throw new InputError(
      `put -- before the command ${JSON.stringify(words[0])}, and all of submit's own flags before that`,
    );
  await using cluster = await openCluster(flags);
  const manifests = manifestsOf(words, flags, cluster.namespace, flags.queue ?? (await onlyQueueOf(cluster)));
  const { job, service } = manifests;
  if (flags.dryRun) {
    const { toYaml } = await import('../files/yaml.ts');
    return void process.stdout.write(toYaml(job, ...(service ? [service] : [])));
  }

  const title = `job/${job.metadata.name}`;
  const plan = await planOf(job, cluster, flags);
  const problem = plan && whyRefused(plan);
  if (problem) throw new InputError(`${title} was not submitted, since it could never run: ${problem}`);
  const { uid } = (await create(manifests, cluster.client)).metadata;
  if (flags.output === 'name') return console.log(title);
  console.log(`${title} submitted.\n${await outlookOf(uid, title, cluster)}`);
}

async function onlyQueueOf({ client, namespace }: Cluster): Promise<string> {
  const queues = await client.list(kinds.LocalQueue, { namespace }).catch(ifForbidden(undefined));
  if (!queues)
    throw new InputError(`you may not list the LocalQueues of namespace "${namespace}". Name one with --queue`);
  const names = queues.map(({ metadata }) => metadata.name);
  const chosen = names.length === 1 ? names[0] : names.find((name) => name === 'default');
  if (chosen) return chosen;
  if (names.length === 0) throw new InputError(`namespace "${namespace}" has no LocalQueue. Choose another with -n`);
  throw new InputError(`namespace "${namespace}" has several LocalQueues. Choose one with --queue: ${firstFew(names)}`);
}

/** What `sluice plan` says of the Job. There is no plan if the manager gives none and the user may not read the queues. */
async function planOf(
  job: KubeObject,
  { client, namespace }: Cluster,
  flags: SubmitFlags,
): Promise<PlanResult | undefined> {
  const manifests = [{ source: 'submit', object: job }];
  const answer = await ask<PlanResult>(client, { resource: 'plans', namespace, spec: { manifests } });
  if (answer) return answer;
  const { planAlone } = await import('../answers/plan.ts');
  const alone = await planAlone({ manifests }, { ...flags, output: undefined }).catch(ifForbidden(undefined));
  if (!alone) warn('You may not read the queues, so it is not checked that the job can ever run.');
  return alone;
}

/** A Job that exists already is left for the API server to refuse. */
function whyRefused({ refusals, notices, jobs }: PlanResult): string | undefined {
  const never = jobs.filter(
    ({ isNew, outcome, message }) => isNew && (outcome === 'neverRuns' || message?.includes('outside any quota')),
  );
  const errors = never.length > 0 ? never : notices.filter(({ level }) => level === 'error');
  return [...refusals, ...errors].map(({ message }) => message).join('; ') || undefined;
}

async function create({ job, service }: Manifests, client: Client): Promise<KubeObject> {
  const { name, namespace } = job.metadata;
  const refuse = (error: unknown): never => {
    if (!hasStatus(error, 409)) throw error;
    throw new InputError(`${messageOf(error)}. Delete it, or choose another --name`);
  };
  // The Job may start at once, so it is made only if its Service will be accepted.
  if (service) await client.create(SERVICE, { ...service }, { dryRun: true }).catch(refuse);
  const stored = await client.create<KubeObject>(JOB, { ...job }).catch(refuse);
  if (!service) return stored;
  const owner = { apiVersion: JOB.apiVersion, kind: JOB.kind, name, uid: stored.metadata.uid };
  try {
    await client.create(SERVICE, { ...service, metadata: { name, namespace, ownerReferences: [owner] } });
  } catch (error) {
    await client.delete(JOB, { name, namespace }, { preconditions: { uid: owner.uid } });
    refuse(error);
  }
  return stored;
}

/** The job exists by now, so no failure here may look like one to submit it. */
async function outlookOf(uid: string | undefined, title: string, { client, namespace }: Cluster): Promise<string> {
  const question = { resource: 'explanations', namespace, spec: { uids: [uid] } } as const;
  for (const end = performance.now() + WORKLOAD_MS; performance.now() < end; await setTimeout(20)) {
    const answer = await ask<JobExplanation>(client, question, () => {}).catch(() => undefined);
    if (!answer) break;
    if (answer.explanations[0]) return drawExplanation(answer.explanations[0], answer.now);
  }
  return `To learn when it will start: sluice explain ${title} -n ${namespace}`;
}
