// Resource names that no Pod can request, or that look like a misspelling of another.
import { formatPath, kinds, misspeltFrom, type Configuration, type KubeObject } from '@sluice/api';
import type { Path } from '@sluice/core/internal';
import { is, isWorkload } from '../model/state.ts';
import { mappingsIn, type Finding } from './finding.ts';

const STANDARD = ['cpu', 'memory', 'ephemeral-storage', 'pods'];
/** Those of common device plugins. Some are here only so that they are not taken for a misspelling of another. */
const COMMON = [
  'nvidia.com/gpu',
  'nvidia.com/pgpu',
  'nvidia.com/vgpu',
  'amd.com/gpu',
  'google.com/tpu',
  'aws.amazon.com/neuron',
  'vpc.amazonaws.com/efa',
  'habana.ai/gaudi',
  'gpu.intel.com/i915',
];

const isStandard = (name: string): boolean => STANDARD.includes(name) || name.startsWith('hugepages-');
/** `mig-1g.5gb` and `mig-1g.10gb` are two resources. */
const withoutDigits = (name: string): string => name.replaceAll(/\d+/g, '');

type Named = readonly [path: Path, resource: string];

function quotasIn(object: KubeObject): Named[] {
  if (!is(kinds.ClusterQueue)(object) && !is(kinds.Cohort)(object)) return [];
  return object.spec.resourceGroups.flatMap(({ coveredResources }, group) =>
    coveredResources.map((name, index): Named => [['spec', 'resourceGroups', group, 'coveredResources', index], name]),
  );
}

const keysAt = (path: Path, mapping: object = {}): Named[] => Object.keys(mapping).map((key) => [[...path, key], key]);

/** Volume claims have requests too, but not for what a quota counts. */
const requestsIn = (object: KubeObject): Named[] =>
  mappingsIn(object, ['requests', 'limits'])
    .filter(([path]) => path.some((step) => /^(containers|initContainers|resourcesPerNode)$/.test(String(step))))
    .flatMap(([path, amounts]) => keysAt(path, amounts));

/** The names in a setting that mean something only if they match a quota or a request. */
function mentionsIn(object: KubeObject): Named[] {
  if (is(kinds.QueuePolicy)(object)) return keysAt(['spec', 'budget', 'hours'], object.spec.budget?.hours);
  if (is(kinds.Reservation)(object)) return keysAt(['spec', 'resources'], object.spec.resources);
  if (!is(kinds.ProvisioningRequestConfig)(object)) return [];
  return (object.spec.managedResources ?? []).map((name, index) => [['spec', 'managedResources', index], name]);
}

const namesOf = (named: readonly Named[]): string[] => named.map(([, name]) => name);

export class ResourceNames {
  /** The names that are known to be right: nodes have them, or the Configuration does. */
  readonly #real: ReadonlySet<string>;
  /** Those of the quotas that were there before. */
  readonly #stored: ReadonlySet<string>;
  readonly #covered: ReadonlySet<string>;
  readonly #objects: readonly KubeObject[];
  #requested: ReadonlySet<string> | undefined;

  constructor({ resources }: Configuration, before: readonly KubeObject[], after: readonly KubeObject[]) {
    this.#objects = after;
    this.#real = new Set([
      ...after.filter(is(kinds.Node)).flatMap(({ status }) => Object.keys(status?.allocatable ?? {})),
      ...resources.transformations.flatMap(({ input, outputs }) => [input, ...Object.keys(outputs)]),
      ...resources.deviceClassMappings.map(({ name }) => name),
    ]);
    this.#stored = new Set(namesOf(before.flatMap(quotasIn)));
    this.#covered = new Set(namesOf(after.flatMap(quotasIn)));
  }

  *findingsOn(object: KubeObject): Generator<Finding, void, void> {
    const mentions = mentionsIn(object);
    for (const [path, name] of [...quotasIn(object), ...mentions]) {
      const found = this.#stored.has(name) ? undefined : this.#judge(name, false);
      if (found) yield { ...found, path: formatPath(path) };
      else if (mentions.length > 0 && !this.#covered.has(name) && !this.#real.has(name))
        yield { level: 'warning', path: formatPath(path), message: `no queue has quota for ${name}` };
    }
    for (const [path, name] of requestsIn(object)) {
      const isRefused = !name.includes('/') && !isWorkload(object);
      const found = isRefused || !this.#covered.has(name) ? this.#judge(name, true) : undefined;
      if (found) yield { ...found, path: formatPath(path) };
    }
  }

  #judge(name: string, isRequest: boolean): Omit<Finding, 'path'> | undefined {
    if (isStandard(name) || COMMON.includes(name) || (this.#real.has(name) && (!isRequest || name.includes('/'))))
      return undefined;
    const inUse = new Set([...this.#real, ...this.#stored, ...this.#covered]);
    const others = [...STANDARD, ...inUse, ...COMMON].filter((each) => withoutDigits(each) !== withoutDigits(name));
    const withDomain = others.find((each) => each.endsWith(`/${name.toLowerCase().replace(/s$/, '')}`));
    const meant = withDomain ?? misspeltFrom(name, others);
    if ((!meant && name.includes('/')) || (!isRequest && this.#isRequested(name))) return undefined;
    const hint = meant ? `. Did you mean ${meant}?` : '';
    if (!meant && !isRequest)
      return { level: 'warning', message: `no Pod can request ${name}, and no known Configuration charges for it` };
    if (!name.includes('/'))
      return { level: 'error', message: `no Pod can request ${name}, which is not a standard resource${hint}` };
    const isSlip = meant !== undefined && COMMON.includes(meant) && inUse.has(meant);
    return { level: isSlip ? 'error' : 'warning', message: `nothing else names a resource ${name}${hint}` };
  }

  #isRequested(name: string): boolean {
    this.#requested ??= new Set(this.#objects.filter(isWorkload).flatMap((each) => namesOf(requestsIn(each))));
    return this.#requested.has(name);
  }
}
