// The questions of the query API. Only the query thread loads this.
import { describeFieldError, fieldErrorsOf, InputError, kinds, parseStored, type KubeObject } from '@sluice/api';
import { HttpError } from '@sluice/kube';
import { explainLive, explainReads, ownedBy, selectShown, statusOf, workloadsIn } from '@sluice/simulator';
import type { JobExplanation, LiveCluster } from '@sluice/simulator';
import { z } from 'zod';
import { QUERY_GROUP, QUERY_KINDS, QUERY_VERSION } from './api.ts';
import type { AdapterLoader, Question, Reply } from './protocol.ts';

const ExplainSpec = z.strictObject({
  workload: z.string().optional(),
  uids: z.array(z.string()).default([]),
  namespaceOnly: z.boolean().default(false),
});

const StatusSpec = z.strictObject({
  name: z.string().optional(),
  waiting: z.int().min(0).max(100_000).default(3),
});

export async function replyTo(question: Question, cluster: LiveCluster, _loader?: AdapterLoader): Promise<Reply> {
  const { resource, namespace, readsAllWorkloads, readsQueues } = question;
  const replyWith = (status: object): Reply => {
    const type = { apiVersion: `${QUERY_GROUP}/${QUERY_VERSION}`, kind: QUERY_KINDS[resource] };
    return { body: JSON.stringify({ ...type, metadata: { namespace }, status }) };
  };
  if (resource === 'plans') throw new HttpError(501, 'This manager does not answer plans.');
  if (resource === 'queuestatuses') {
    const workloadsOf = readsAllWorkloads ? undefined : namespace;
    const queuesOf = readsQueues ? undefined : namespace;
    return replyWith(statusOf(cluster, { ...specOf(question, StatusSpec), workloadsOf, queuesOf }));
  }

  const { workload, uids, namespaceOnly } = specOf(question, ExplainSpec);
  if ((workload === undefined) === (uids.length === 0)) throw new InputError('spec: set either workload or uids');
  const named = cluster.get(kinds.Workload, `${namespace}/${workload}`);
  if (workload !== undefined && !named) throw new HttpError(404, `Workload "${workload}" not found`);
  const { shown, omitted } = selectShown(named && workload ? [named] : ownedBy(workloadsIn(cluster, namespace), uids));
  const needsPods = shown.map((each) => explainReads(each).pods).find(Boolean);
  if (needsPods && !question.pods) return { needsPods };
  const pods = question.pods?.flatMap((text) => parseStored(kinds.Pod, JSON.parse(text) as KubeObject).object ?? []);
  const options = { now: Date.now(), pods, mayRead: () => readsAllWorkloads && !namespaceOnly };
  const explanations = shown.map((each) => explainLive(cluster, each, options));
  return replyWith({ explanations, omitted, now: options.now } satisfies JobExplanation);
}

function specOf<Spec extends z.ZodType>({ body }: Question, spec: Spec): z.output<Spec> {
  let sent: unknown;
  try {
    sent = JSON.parse(body);
  } catch {
    throw new InputError('The question is not valid JSON.');
  }
  const { data, error } = z.object({ spec }).safeParse(sent);
  if (error) throw new InputError(fieldErrorsOf(error).slice(0, 5).map(describeFieldError).join('; '));
  return (data as { spec: z.output<Spec> }).spec;
}
