// A chart cannot run an adapter. So it is given the parts that each one adds to the roles and webhooks, and merges them.
import {
  KubeObject,
  defaultConfiguration,
  defined,
  gates,
  gatesNeededBy,
  type Configuration,
  type ConfigurationInput,
  type GateName,
} from '@sluice/api';
import { sameJson, setIn, suspendAdapter, typeKey, type Adapter } from '@sluice/core/internal';
import { rolesAndWebhooks, withRequired } from '@sluice/manager';
import { intermediateKinds } from '../adapters/bundled.ts';
import { PLACEHOLDERS } from './placeholders.ts';

/** A whole object, or more rules or webhooks for one. */
interface Part extends KubeObject {
  rules?: object[];
  webhooks?: object[];
}

/** Parts, with the condition under which the chart includes them. */
export interface PartGroup {
  /** These gates are all on. The values are their defaults. */
  gates?: Record<string, boolean>;
  /** The setting at this path has a value. */
  setting?: readonly string[];
  parts: Part[];
}

export interface AdapterParts {
  kind: string;
  heldBy: Adapter['heldBy'];
  shares: PartGroup[];
  /** Its webhooks, without and with `manageJobsWithoutQueueName`. */
  forQueuedJobs: Part[];
  forAllJobs: Part[];
}

const SUPPORTED_GATES = (Object.keys(gates) as GateName[]).filter((name) => gates[name].otherValue === 'works');
const ON_BY_DEFAULT = SUPPORTED_GATES.filter((name) => gates[name].default);

/** The settings that may call for more rights, each with some value. */
const SETTINGS: readonly (readonly [path: readonly string[], value: unknown])[] = [
  [['objectRetentionPolicies', 'workloads', 'afterDeactivatedByKueue'], '1h'],
  [['resources', 'deviceClassMappings'], [{ name: 'example.com/gpu', deviceClassNames: ['gpu.example.com'] }]],
];

/** The webhooks of Pods name all enabled kinds that are suspended. This adapter stands in for that list. */
const MARKER = suspendAdapter({
  name: 'placeholder',
  kind: { apiVersion: 'placeholder', kind: 'Suspended', plural: 'placeholders', namespaced: true, schema: KubeObject },
  suspendPath: [],
  podSets: () => [],
  isActive: () => false,
  isReady: () => false,
});

/** The objects that are needed with some gates on and some settings made. */
type ObjectsFor = (on: readonly GateName[], settings?: ConfigurationInput) => Part[];

const objectsWith =
  (...adapters: Adapter[]): ObjectsFor =>
  (on, settings) => {
    const isOn = (name: GateName): boolean => [name, ...gatesNeededBy(name)].every((gate) => on.includes(gate));
    const featureGates = Object.fromEntries(SUPPORTED_GATES.map((name) => [name, isOn(name)]));
    const configuration = defaultConfiguration({ ...PLACEHOLDERS, ...settings, featureGates });
    return rolesAndWebhooks({ configuration, adapters, intermediateKinds });
  };

function added(before: readonly Part[], after: readonly Part[]): Part[] {
  return after.flatMap((object) => {
    const { apiVersion, kind, metadata } = object;
    const old = before.find((other) => other.kind === kind && other.metadata.name === metadata.name);
    if (!old) return [object];
    const field = object.rules ? 'rules' : 'webhooks';
    const items = object[field]?.filter((item) => !old[field]?.some((known) => sameJson(known, item))) ?? [];
    return items.length > 0 ? [{ apiVersion, kind, metadata, [field]: items }] : [];
  });
}

/** What each gate and each setting adds. */
function optionalParts(objectsFor: ObjectsFor): PartGroup[] {
  const least = objectsFor([]);
  const ofGates = SUPPORTED_GATES.map((name): PartGroup => {
    const bases = gatesNeededBy(name);
    return {
      gates: Object.fromEntries([...bases, name].map((gate) => [gate, gates[gate].default])),
      parts: added(bases.length > 0 ? objectsFor(bases) : least, objectsFor([...bases, name])),
    };
  });
  const ofSettings = SETTINGS.map(([setting, value]): PartGroup => {
    const addedWith = (on: readonly GateName[]): Part[] =>
      added(objectsFor(on), objectsFor(on, setIn({}, setting, value)));
    const ungated = addedWith([]);
    return { setting, parts: [...ungated, ...added(ungated, addedWith(ON_BY_DEFAULT))] };
  });
  return [...ofGates, ...ofSettings].filter(({ parts }) => parts.length > 0);
}

/** What the manager needs with no adapter. The first group has no condition. */
export const commonParts = (): [PartGroup, ...PartGroup[]] => [
  { parts: objectsWith()([]) },
  ...optionalParts(objectsWith()),
];

/** The parts of an adapter, and then those of the adapters that it requires. */
function adapterParts(adapter: Adapter): AdapterParts[] {
  return withRequired([adapter]).map((member) => {
    const [without, within] = [objectsWith(MARKER), objectsWith(MARKER, { ...member, requires: [] })];
    const objectsFor: ObjectsFor = (...conditions) => added(without(...conditions), within(...conditions));
    const { roles = [], webhooks = [] } = Object.groupBy(objectsFor([]), (part) =>
      part.webhooks ? 'webhooks' : 'roles',
    );
    return {
      kind: typeKey(member.kind),
      heldBy: member.heldBy,
      shares: [{ parts: roles }, ...optionalParts(objectsFor)],
      forQueuedJobs: webhooks,
      forAllJobs: objectsFor([], { manageJobsWithoutQueueName: true }).filter((part) => part.webhooks),
    };
  });
}

/** The parts for some entries of `integrations.frameworks`. `adapters` has the adapter of each entry, in order. */
export function partsByEntry(
  { integrations: { frameworks } }: Configuration,
  adapters: readonly Adapter[],
  entries = frameworks,
): Record<string, AdapterParts[]> {
  const adapterOf = (entry: string): Adapter => defined(adapters[frameworks.indexOf(entry)], `${entry} is not loaded`);
  return Object.fromEntries(entries.map((entry) => [entry, adapterParts(adapterOf(entry))]));
}
