import { z } from 'zod';
import { defined } from '../assert.ts';
import { fromV1beta1, V1beta1 } from '../configuration/v1beta1.ts';
import { describeFieldError, InputError, fieldErrorsOf } from '../input/field-error.ts';
import { isRecord } from '../values/equivalence.ts';

type Fields = Record<string, unknown>;
type Step = (fields: Fields) => Fields;

/** Fields of v1beta1, and the field of v1beta2 that takes the place of each. */
export const RENAMED_FIELDS: Readonly<Record<string, string>> = {
  cohort: 'cohortName',
  admissionChecks: 'admissionChecksStrategy',
  flavorUsage: 'flavorsUsage',
  priorityClassName: 'priorityClassRef',
  accumulatedPastExexcutionTimeSeconds: 'accumulatedPastExecutionTimeSeconds',
  domains: 'slices',
  kubeConfig: 'clusterSource',
  clusterProfileRef: 'clusterSource',
};

/** Changes the fields of the mapping at a path, in which `*` stands for each item of a list. A missing path is skipped. */
function at(path: string, change: Step): Step {
  const descend = (value: unknown, [step, ...rest]: string[]): unknown => {
    if (step === '*') return Array.isArray(value) ? value.map((item) => descend(item, rest)) : value;
    if (!isRecord(value)) return value;
    if (step === undefined) return change(value);
    return step in value ? { ...value, [step]: descend(value[step], rest) } : value;
  };
  return (object) => descend(object, path.split('.')) as Fields;
}

const without =
  (...names: string[]) =>
  (fields: Fields): Fields =>
    Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name)));

function renamed<Old>(
  path: string,
  schema: z.ZodType<Old>,
  convert: (old: Old, siblings: Fields) => unknown = (old) => old,
): Step {
  const [, parent = '', name = ''] = /^(.*)\.(.*)$/.exec(path) ?? [];
  const successor = defined(RENAMED_FIELDS[name], `${name} is not in RENAMED_FIELDS`);
  return at(parent, (fields) => {
    const old = fields[name];
    const value = isEmpty(old) ? undefined : convert(parse(schema, old, path), fields);
    if (value === undefined) return without(name)(fields);
    if (fields[successor] !== undefined) throw new InputError(`${path}: cannot be set together with ${successor}`);
    const entries = Object.entries(without(successor)(fields));
    return Object.fromEntries(entries.map((entry) => (entry[0] === name ? [successor, value] : entry)));
  });
}

const isEmpty = (value: unknown): boolean =>
  value === undefined || value === '' || (Array.isArray(value) && value.length === 0);

function parse<Parsed>(schema: z.ZodType<Parsed>, value: unknown, path: string): Parsed {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new InputError(fieldErrorsOf(result.error, path).map(describeFieldError).join('; '));
}

function priorityClassRef(name: string, { priorityClassSource: source }: Fields): object | undefined {
  if (source === 'kueue.x-k8s.io/workloadpriorityclass')
    return { group: 'kueue.x-k8s.io', kind: 'WorkloadPriorityClass', name };
  if (source === 'scheduling.k8s.io/priorityclass') return { group: 'scheduling.k8s.io', kind: 'PriorityClass', name };
  throw new InputError('spec.priorityClassSource: must say which kind of class priorityClassName names');
}

const Domains = z.array(z.object({ values: z.array(z.string()), count: z.number() }));

function slices(domains: z.infer<typeof Domains>): object[] {
  const valuesPerLevel = defined(domains[0], 'An empty list of domains is converted').values.map((_, level) => ({
    individual: { roots: domains.map(({ values }) => values[level]) },
  }));
  return [
    { domainCount: domains.length, valuesPerLevel, podCounts: { individual: domains.map(({ count }) => count) } },
  ];
}

function stopsSearch(fields: Fields): Fields {
  return {
    ...fields,
    ...(fields.whenCanBorrow === 'Borrow' && { whenCanBorrow: 'MayStopSearch' }),
    ...(fields.whenCanPreempt === 'Preempt' && { whenCanPreempt: 'MayStopSearch' }),
  };
}

/** Gives the settings that the manager reads from the v1beta1 file. A switch that v1beta2 lacks becomes a feature gate. */
function configuration(object: Fields): Fields {
  const { fields, impliedGates } = fromV1beta1(parse(V1beta1, object, ''));
  const featureGates = { ...impliedGates, ...(isRecord(object.featureGates) && object.featureGates) };
  const all: Fields = { ...object, ...fields, ...(Object.keys(impliedGates).length > 0 && { featureGates }) };
  const unasked = ['integrations', 'waitForPodsReady'].filter((name) => object[name] === undefined);
  return without('queueVisibility', ...unasked, ...(all.fairSharing ? [] : ['fairSharing']))(all);
}

const withoutUsageHistory = at('status.fairSharing', without('admissionFairSharingStatus'));

const STEPS = new Map<unknown, Step[]>(
  Object.entries({
    AdmissionCheck: [at('spec', without('retryDelayMinutes'))],
    ClusterQueue: [
      renamed('spec.cohort', z.string()),
      renamed('spec.admissionChecks', z.array(z.string()), (names) => ({
        admissionChecks: names.map((name) => ({ name })),
      })),
      at('spec.flavorFungibility', stopsSearch),
      at('status', without('pendingWorkloadsStatus')),
      withoutUsageHistory,
    ],
    Cohort: [withoutUsageHistory],
    Configuration: [configuration],
    LocalQueue: [renamed('status.flavorUsage', z.unknown()), at('status', without('flavors'))],
    MultiKueueCluster: [
      renamed('spec.kubeConfig', z.unknown(), (kubeConfig) => ({ kubeConfig })),
      renamed('spec.clusterProfileRef', z.unknown(), (clusterProfileRef) => ({ clusterProfileRef })),
    ],
    MultiKueueConfig: [],
    ProvisioningRequestConfig: [],
    ResourceFlavor: [],
    Topology: [],
    WorkloadPriorityClass: [],
    Workload: [
      renamed('spec.priorityClassName', z.string(), priorityClassRef),
      at('spec', without('priorityClassSource')),
      renamed('status.accumulatedPastExexcutionTimeSeconds', z.number()),
      renamed('status.admission.podSetAssignments.*.topologyAssignment.domains', Domains, slices),
    ],
  }),
);

/**
 * An object or Configuration of Kueue's v1beta1 converted to v1beta2, also within a List. Fields keep their order, and
 * any other value comes back as it is. The InputError that it may throw names the object and the field.
 */
export function upgradeManifest(value: unknown): unknown {
  if (!isRecord(value)) return value;
  const { apiVersion, kind, metadata, items } = value;
  const isOld = apiVersion === 'kueue.x-k8s.io/v1beta1' || apiVersion === 'config.kueue.x-k8s.io/v1beta1';
  const object = isOld ? { ...value, apiVersion: apiVersion.replace(/1$/, '2') } : value;
  if (Array.isArray(items) && String(kind).endsWith('List')) return { ...object, items: items.map(upgradeManifest) };
  if (!isOld) return value;
  try {
    const steps = STEPS.get(kind);
    if (!steps) throw new InputError(`kind: must be one of ${[...STEPS.keys()].join(', ')}`);
    return steps.reduce((fields, step) => step(fields), object);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const name = isRecord(metadata) ? metadata.name : undefined;
    throw new InputError(`${String(kind)}${typeof name === 'string' ? ` ${name}` : ''}: ${error.message}`);
  }
}
