import { groupOf, kinds, type Configuration, type KubeObject, type ResourceType } from '@sluice/api';
import { setIn, type Adapter, type PolicyRule } from '@sluice/core';
import { namesOf } from '../names.ts';
import { QUERY_GROUP, QUERY_KINDS } from '../query/api.ts';
import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING } from '../resource-types.ts';

type Audience = 'batch-admin' | 'batch-user';

const VIEW = ['get', 'list', 'watch'];
const EDIT = ['create', 'delete', 'patch', 'update', ...VIEW];
const ADMINS: readonly Audience[] = ['batch-admin'];
const EVERYONE: readonly Audience[] = ['batch-admin', 'batch-user'];

const labelOf = (audience: Audience): string => `rbac.kueue.x-k8s.io/${audience}`;

function role(name: string, audiences: readonly Audience[], body: object): KubeObject {
  const labels = Object.fromEntries(audiences.map((audience) => [labelOf(audience), 'true']));
  return { apiVersion: CLUSTER_ROLE.apiVersion, kind: CLUSTER_ROLE.kind, metadata: { name, labels }, ...body };
}

function rolesFor(type: ResourceType, viewers: readonly Audience[], editors: readonly Audience[]): KubeObject[] {
  const apiGroups = [groupOf(type.apiVersion)];
  const rules = (verbs: string[]): PolicyRule[] => [
    { apiGroups, resources: [type.plural], verbs },
    { apiGroups, resources: [`${type.plural}/status`], verbs: ['get'] },
  ];
  const name = type.kind.toLowerCase();
  return [
    role(`${name}-viewer-role`, viewers, { rules: rules(VIEW) }),
    role(`${name}-editor-role`, editors, { rules: rules(EDIT) }),
  ];
}

function pendingWorkloadsViewer(short: string, { plural }: ResourceType, audiences: readonly Audience[]): KubeObject {
  const rule = { apiGroups: ['visibility.kueue.x-k8s.io'], resources: [`${plural}/pendingworkloads`], verbs: VIEW };
  return role(`pending-workloads-${short}-viewer-role`, audiences, { rules: [rule] });
}

const aggregate = (audience: Audience): KubeObject =>
  role(`${audience}-role`, [], {
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { [labelOf(audience)]: 'true' } }] },
  });

/** Everyone's questions may reach the manager, which answers only those who may list the namespace's Workloads. */
function queryRights(prefix: string): KubeObject[] {
  const rules = [{ apiGroups: [QUERY_GROUP], resources: Object.keys(QUERY_KINDS), verbs: ['create'] }];
  const apiGroup = groupOf(CLUSTER_ROLE.apiVersion);
  const binding = {
    apiVersion: CLUSTER_ROLE_BINDING.apiVersion,
    kind: CLUSTER_ROLE_BINDING.kind,
    metadata: { name: 'query-rolebinding' },
    roleRef: { apiGroup, kind: CLUSTER_ROLE.kind, name: `${prefix}-query-role` },
    subjects: [{ apiGroup, kind: 'Group', name: 'system:authenticated' }],
  };
  return [role('query-role', EVERYONE, { rules }), binding];
}

/** The ClusterRoles that an administrator binds people to, under Kueue's names. */
export function userRoles(adapters: readonly Adapter[], configuration: Configuration): KubeObject[] {
  const { prefix } = namesOf(configuration);
  const forAdmins = [
    kinds.ClusterQueue,
    kinds.Cohort,
    kinds.ResourceFlavor,
    kinds.Topology,
    kinds.QueuePolicy,
    kinds.Reservation,
  ];
  const gated = configuration.featureGates.ConfigurablePreemptions ? [kinds.PreemptionConfig] : [];
  // Pods and the kinds that make them for ever are Kubernetes' own to grant.
  const jobKinds = adapters.filter(({ heldBy }) => heldBy === 'suspend').map(({ kind }) => kind);
  return [
    aggregate('batch-admin'),
    aggregate('batch-user'),
    ...[...forAdmins, ...gated].flatMap((type) => rolesFor(type, ADMINS, ADMINS)),
    ...[kinds.LocalQueue, kinds.Workload].flatMap((type) => rolesFor(type, EVERYONE, ADMINS)),
    ...jobKinds.flatMap((type) => rolesFor(type, EVERYONE, EVERYONE)),
    pendingWorkloadsViewer('cq', kinds.ClusterQueue, ADMINS),
    pendingWorkloadsViewer('lq', kinds.LocalQueue, EVERYONE),
    ...queryRights(prefix),
    role('metrics-reader', [], { rules: [{ nonResourceURLs: ['/metrics'], verbs: ['get'] }] }),
  ].map((unnamed) => setIn(unnamed, ['metadata', 'name'], `${prefix}-${unnamed.metadata.name}`));
}
