// The checks of `sluice doctor`, and what each reads. None writes: the probe of the webhooks is a dry run.
import { kinds, PODS_NOT_ENDED, type KubeObject } from '@sluice/api';
import { ApiError, definitions, hasStatus, isServed, type Client } from '@sluice/kube';
import { lastingCauses } from '@sluice/simulator';
import { listParsed, readCluster } from '../answers/live.ts';
import { listManagers } from '../cluster/managers.ts';
import { ifForbidden } from '../cluster/open.ts';
import { resourceType } from '../cluster/resource-types.ts';
import { isWorkload, phaseOf } from '../cluster/stored.ts';
import { checkDynamicQuotas } from './dynamic-quotas.ts';
import type { Finding } from './finding.ts';
import { checkHistory } from './history.ts';
import {
  DEFINITION_NAMES,
  checkDefinitions,
  checkManagers,
  checkVisibility,
  type Definition,
  type Lease,
} from './installation.ts';
import { checkTerminatingNamespace } from './namespaces.ts';
import { checkPods } from './pods.ts';
import { checkClusterQueues, checkFlavors, checkLocalQueues } from './queues.ts';
import { checkReservations } from './reservations.ts';
import { checkCertificate, checkWebhooks, isOurs, type WebhookConfiguration } from './webhooks.ts';
import { checkWorkloads } from './workloads.ts';

type Check = (client: Client, now: number, configFile: string | undefined) => Promise<Iterable<Finding>>;

const MUTATING = resourceType('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', false);
const API_SERVICE = resourceType('apiregistration.k8s.io/v1', 'APIService', false);
const LEASE = resourceType('coordination.k8s.io/v1', 'Lease');
const SECRET = resourceType('v1', 'Secret');

export const checks: Readonly<Record<string, Check>> = {
  async CRDs(client) {
    const found = await Promise.all(DEFINITION_NAMES.map((name) => client.get<Definition>(definitions, { name })));
    return checkDefinitions(found.filter((definition) => definition !== undefined));
  },
  async Manager(client) {
    const deployments = await listManagers(client);
    const leases = await client.list<Lease>(LEASE, { fieldSelector: 'metadata.namespace!=kube-node-lease' });
    // A manager on someone's machine needs no Lease. If it is gone, the webhooks show that.
    const runsLocally = (await webhookConfigurations(client)).some(
      ({ webhooks }) => !webhooks?.[0]?.clientConfig.service,
    );
    const ours = leases.filter(({ metadata }) => metadata.name.endsWith('.kueue.x-k8s.io'));
    return checkManagers(deployments, ours, Date.now(), runsLocally);
  },
  Webhooks: async (client) => checkWebhooks(await webhookConfigurations(client), await probeWebhooks(client)),
  Certificates: certificates,
  'Visibility API': async (client) =>
    checkVisibility(await client.get(API_SERVICE, { name: 'v1beta2.visibility.kueue.x-k8s.io' })),
  'Query API': async (client) =>
    checkVisibility(await client.get(API_SERVICE, { name: 'v1alpha1.query.sluice.dev' }), 'query'),
  History: checkHistory,
  ClusterQueues: async (client) =>
    checkClusterQueues(await client.list(kinds.ClusterQueue), await client.list(kinds.ResourceFlavor)),
  LocalQueues: async (client) =>
    checkLocalQueues(await client.list(kinds.LocalQueue), await client.list(kinds.ClusterQueue)),
  ResourceFlavors: async (client) =>
    checkFlavors(await client.list(kinds.ResourceFlavor), await client.list(kinds.Node)),
  async 'Dynamic quotas'(client) {
    const members = [...(await listParsed(client, kinds.ClusterQueue)), ...(await listParsed(client, kinds.Cohort))];
    if (!members.some(({ status }) => status?.effectiveQuotas)) return [];
    // Its CRD is optional, and may have gone with it.
    const orchestrators = await listParsed(client, kinds.DynamicQuotaOrchestrator).catch((error: unknown) =>
      hasStatus(error, 404) ? [] : Promise.reject(error),
    );
    return checkDynamicQuotas(members, orchestrators);
  },
  Reservations: async (client) =>
    checkReservations(
      await listParsed(client, kinds.Reservation).catch(async (error: unknown) =>
        hasStatus(error, 404) && !(await isServed(client, kinds.Reservation)) ? undefined : Promise.reject(error),
      ),
    ),
  Namespaces: namespaces,
  Workloads: workloads,
  Pods: (client, now) =>
    checkPods(client.pages(kinds.Workload), client.pages(kinds.Pod, { fieldSelector: PODS_NOT_ENDED }), now),
};

async function namespaces(client: Client, now: number): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const namespace of await client.list(kinds.Namespace)) {
    if (!namespace.metadata.deletionTimestamp) continue;
    const within = { namespace: namespace.metadata.name };
    const [itsWorkloads, pods] = [await client.list(kinds.Workload, within), await client.list(kinds.Pod, within)];
    findings.push(...checkTerminatingNamespace(namespace, { Workload: itsWorkloads, Pod: pods }, now));
  }
  return findings;
}

async function workloads(client: Client, now: number, configFile: string | undefined): Promise<Finding[]> {
  const state = await readCluster(client, configFile).catch(ifForbidden(undefined));
  if (!state) return checkWorkloads(client.pages(kinds.Workload), now);
  const items = state.objects.filter(isWorkload);
  const pending = items.filter((each) => phaseOf(each) === 'pending');
  const hasConfiguration = state.configSource !== undefined;
  return checkWorkloads([{ items }], now, { causes: lastingCauses(state, pending), hasConfiguration });
}

async function webhookConfigurations(client: Client): Promise<WebhookConfiguration[]> {
  return (await client.list<WebhookConfiguration>(MUTATING)).filter(isOurs);
}

async function probeWebhooks(client: Client): Promise<string | undefined> {
  try {
    await client.create(kinds.ResourceFlavor, { metadata: { generateName: 'sluice-doctor-' } }, { dryRun: true });
    return undefined;
  } catch (error) {
    if (error instanceof ApiError && error.message.includes('failed calling webhook')) return error.message;
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

async function certificates(client: Client, now: number): Promise<Finding[]> {
  const decoded = (base64 = ''): string => Buffer.from(base64, 'base64').toString();
  const findings: Finding[] = [];
  for (const { metadata, webhooks = [] } of await webhookConfigurations(client)) {
    for (const bundle of new Set(webhooks.map(({ clientConfig }) => clientConfig.caBundle))) {
      findings.push(...checkCertificate(`The caBundle of ${metadata.name}`, decoded(bundle), 'authorities', now));
    }
    const service = webhooks.at(0)?.clientConfig.service;
    if (!service) continue;
    const ref = { namespace: service.namespace, name: service.name.replace(/-service$/, '-server-cert') };
    // Few may read the Secret. For the others, the probe still shows a certificate that has expired.
    const secret = await client
      .get<KubeObject & { data?: Record<string, string> }>(SECRET, ref)
      .catch(ifForbidden(undefined));
    if (!secret) continue;
    const chain = decoded(secret.data?.['tls.crt']);
    findings.push(...checkCertificate(`The Secret ${ref.namespace}/${ref.name}`, chain, 'chain', now));
  }
  return findings;
}
