import type { FeatureGates } from '../configuration/gates.ts';
import { allKinds, kinds } from '../kinds.ts';
import type { KubeObject } from '../kubernetes/metadata.ts';
import { ALPHA_API_VERSION } from '../kueue/header.ts';
import { toOpenApi } from './openapi.ts';

interface Column {
  name: string;
  jsonPath: string;
  type: 'string' | 'integer' | 'date';
  priority?: number;
}

/** How a kind shows in kubectl. */
interface Presentation {
  shortNames: string[];
  columns?: Column[];
  selectableFields?: string[];
}

const column = (name: string, jsonPath: string, type: Column['type'] = 'string'): Column => ({ name, jsonPath, type });
const condition = (name: string, type: string, field = 'status'): Column =>
  column(name, `.status.conditions[?(@.type=='${type}')].${field}`);
/** Shown only by `kubectl get -o wide`. */
const wide = (shown: Column): Column => ({ ...shown, priority: 1 });

const AGE = column('Age', '.metadata.creationTimestamp', 'date');
const PENDING = column('Pending Workloads', '.status.pendingWorkloads', 'integer');
const ADMITTED = column('Admitted Workloads', '.status.admittedWorkloads', 'integer');
const ACTIVE = [wide(condition('Active', 'Active')), wide(condition('Reason', 'Active', 'reason'))];

const PRESENTATIONS: Partial<Record<keyof typeof kinds, Presentation>> = {
  AdmissionCheck: { shortNames: ['ac'] },
  ClusterQueue: {
    shortNames: ['cq'],
    columns: [
      column('Cohort', '.spec.cohortName'),
      wide(column('Strategy', '.spec.queueingStrategy')),
      PENDING,
      wide(ADMITTED),
      ...ACTIVE,
    ],
  },
  Cohort: { shortNames: ['co'] },
  LocalQueue: {
    shortNames: ['queue', 'queues', 'lq'],
    columns: [column('ClusterQueue', '.spec.clusterQueue'), PENDING, ADMITTED, ...ACTIVE],
  },
  MultiKueueCluster: { shortNames: ['mkc'], columns: [condition('Connected', 'Active'), AGE] },
  MultiKueueConfig: { shortNames: ['mkconf'] },
  ProvisioningRequestConfig: { shortNames: ['prc'] },
  QueuePolicy: {
    shortNames: ['qp'],
    columns: [
      column('Kind', '.spec.targetRef.kind'),
      column('Target', '.spec.targetRef.name'),
      condition('Active', 'Active'),
      condition('Budget Spent', 'BudgetSpent'),
      AGE,
    ],
  },
  Reservation: {
    shortNames: ['resv'],
    columns: [
      column('Target', '.spec.targetRef.name'),
      column('Policy', '.spec.policy'),
      column('Start', '.status.nextWindow.start'),
      column('End', '.status.nextWindow.end'),
      condition('Active', 'Active'),
      condition('Open', 'Open'),
      wide(condition('Reason', 'Active', 'reason')),
      wide(column('In The Way', '.status.inTheWay.count', 'integer')),
      wide(column('Waiting', '.status.waiting.count', 'integer')),
    ],
  },
  ResourceFlavor: { shortNames: ['flavor', 'flavors', 'rf'] },
  Topology: { shortNames: ['topo'] },
  Workload: {
    shortNames: ['kwl', 'kueueworkload', 'kueueworkloads'],
    columns: [
      column('Queue', '.spec.queueName'),
      column('Reserved in', '.status.admission.clusterQueue'),
      condition('Admitted', 'Admitted'),
      condition('Finished', 'Finished'),
      AGE,
    ],
    selectableFields: ['.status.admission.clusterQueue'],
  },
  WorkloadPriorityClass: { shortNames: ['wpc'], columns: [column('Value', '.value', 'integer')] },
  CapacityProvider: { shortNames: ['cp'], columns: [condition('Synchronized', 'CapacitySynchronized'), AGE] },
  DynamicQuotaOrchestrator: {
    shortNames: ['dqo'],
    columns: [
      condition('Capacity', 'EffectiveCapacityComputed', 'reason'),
      condition('Distribution', 'Distributed', 'reason'),
      AGE,
    ],
  },
  PreemptionConfig: { shortNames: ['preempcfg'] },
};

export const needsAlphaKinds = (gates: FeatureGates): boolean =>
  allKinds.some(({ apiVersion, gate }) => apiVersion === ALPHA_API_VERSION && gate && gates[gate]);

/** The CRDs of all custom kinds, generated from their schemas. Kueue's alpha kinds come only on request. `only` names one kind. */
export function customResourceDefinitions({ alpha = false, only = '' } = {}): (KubeObject & { spec: object })[] {
  return Object.entries(PRESENTATIONS).flatMap(([kind, { shortNames, columns, selectableFields }]) => {
    const type = kinds[kind as keyof typeof kinds];
    const { apiVersion, plural, namespaced } = type;
    if ((apiVersion === ALPHA_API_VERSION && !alpha) || (only && only !== kind)) return [];
    const [group, version] = apiVersion.split('/');
    const openAPIV3Schema = toOpenApi(type.schema);
    // The API server requires these of every object, and they are not for a CRD to ask for.
    const required = openAPIV3Schema.required?.filter((name) => !['apiVersion', 'kind', 'metadata'].includes(name));
    openAPIV3Schema.required = required?.length ? required : undefined;
    // A spec has a default only to spare readers a check. The API server stores none.
    const spec = openAPIV3Schema.properties?.spec;
    if (typeof spec === 'object') delete spec.default;
    return {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: {
        group,
        names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames },
        scope: namespaced ? 'Namespaced' : 'Cluster',
        versions: [
          {
            name: version,
            served: true,
            storage: true,
            subresources: openAPIV3Schema.properties?.status ? { status: {} } : undefined,
            additionalPrinterColumns: columns,
            selectableFields: selectableFields?.map((jsonPath) => ({ jsonPath })),
            schema: { openAPIV3Schema },
          },
        ],
      },
    };
  });
}
