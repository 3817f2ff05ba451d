// The questions of the query API. Only the query thread loads this.
import { InputError, kinds, parseStored } from '@sluice/api';
import type { Configuration, KubeObject } from '@sluice/api';
import type { Adapter } from '@sluice/core';
import { HttpError, type Selection } from '@sluice/kube';
import { explainLive, explainReads, planLive, selectShown, sharesIn, statusOf } from '@sluice/simulator';
import type { ClusterStatus, JobExplanation, LiveCluster, PlanResult, Shares } from '@sluice/simulator';
import { z } from 'zod';
import { QUERY_GROUP, QUERY_KINDS, QUERY_VERSION } from './api.ts';
import type { AdapterLoader, Question, Reply } from './protocol.ts';
import { specOf } from './spec.ts';

const ExplainSpec = z.strictObject({
  workload: z.string().optional(),
  uids: z.array(z.string()).default([]),
  namespaceOnly: z.boolean().default(false),
});

const StatusSpec = z.strictObject({
  name: z.string().optional(),
  user: z.string().optional(),
  waiting: z.int().min(0).max(100_000).default(3),
});

/** All else is left to `plan`, which says what the cluster would refuse. */
const Manifest = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string().default(''), namespace: z.string().optional() }),
});

const PlanSpec = z.strictObject({
  manifests: z.array(z.object({ source: z.string().default('manifests'), object: Manifest })),
  /** What the command knows of the types, as `plan` takes it. */
  jobTypes: z.array(z.object({ apiVersion: z.string(), kind: z.string() })).optional(),
  served: z.record(z.string(), z.literal(false).or(z.looseObject({}))).default({}),
});

export async function replyTo(question: Question, cluster: LiveCluster, loader?: AdapterLoader): Promise<Reply> {
  const { resource, namespace } = question;
  const status = await { explanations, plans, queuestatuses, shares }[resource](question, cluster, loader);
  if ('needsPods' in status) return status;
  const type = { apiVersion: `${QUERY_GROUP}/${QUERY_VERSION}`, kind: QUERY_KINDS[resource] };
  return { body: JSON.stringify({ ...type, metadata: { namespace }, status }) };
}

function explanations(question: Question, cluster: LiveCluster): JobExplanation | { needsPods: Selection } {
  const { namespace, readsAllWorkloads } = question;
  const { workload, uids, namespaceOnly } = specOf(question, ExplainSpec);
  if ((workload === undefined) === (uids.length === 0)) throw new InputError('spec: set either workload or uids');
  const named = workload === undefined ? undefined : cluster.get(kinds.Workload, `${namespace}/${workload}`);
  if (workload !== undefined && !named) throw new HttpError(404, `Workload "${workload}" not found`);
  const { shown, omitted } = selectShown(named ? [named] : cluster.ownedBy(namespace, uids));
  const needsPods = shown.map((each) => explainReads(each).pods).find(Boolean);
  if (needsPods && !question.pods) return { needsPods };
  const pods = question.pods?.flatMap((text) => parseStored(kinds.Pod, JSON.parse(text) as KubeObject).object ?? []);
  const options = { now: Date.now(), pods, mayRead: () => readsAllWorkloads && !namespaceOnly };
  return { explanations: shown.map((each) => explainLive(cluster, each, options)), omitted, now: options.now };
}

function queuestatuses(question: Question, cluster: LiveCluster): ClusterStatus {
  const { namespace, readsAllWorkloads, readsQueues } = question;
  const workloadsOf = readsAllWorkloads ? undefined : namespace;
  const queuesOf = readsQueues ? undefined : namespace;
  return statusOf(cluster, { ...specOf(question, StatusSpec), workloadsOf, queuesOf });
}

function shares(question: Question, cluster: LiveCluster): Shares {
  const { namespace, readsAllWorkloads, readsQueues } = question;
  const { name } = specOf(question, z.strictObject({ name: z.string().optional() }));
  const scope = {
    workloadsOf: readsAllWorkloads ? undefined : namespace,
    queuesOf: readsQueues ? undefined : namespace,
  };
  return sharesIn(cluster, { name, ...scope }, Date.now());
}

async function plans(question: Question, cluster: LiveCluster, loader?: AdapterLoader): Promise<PlanResult> {
  if (!loader) throw new HttpError(501, 'This manager was built without an adapterLoader, so it does not plan.');
  const { namespace, readsAllWorkloads, readsQueues } = question;
  const { manifests, jobTypes, served } = specOf(question, PlanSpec);
  type Module = { loadAdapters: (configuration: Configuration, argument: string) => Promise<Adapter[]> };
  const { loadAdapters } = (await import(loader.module)) as Module;
  return planLive(cluster, manifests, {
    adapters: await loadAdapters(cluster.configuration, loader.argument),
    jobTypes,
    served: new Map(Object.entries(served)),
    namespace,
    user: question.user,
    namespaceOnly: !(readsAllWorkloads && readsQueues),
    now: Date.now(),
  });
}
