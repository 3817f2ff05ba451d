import {
  FieldManagers,
  InputError,
  Keys,
  defined,
  firstFew,
  isLabelKey,
  isLabelValue,
  isTrue,
  keyOf,
  kinds,
  type Configuration,
  type Workload,
} from '@sluice/api';
import { setIn, withAnnotations, withoutFinalizer, type Kind, type Lookup } from '@sluice/core';
import { MemoryLookup } from '@sluice/core/internal';
import { ApiError, type Client } from '@sluice/kube';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { openCluster } from '../cluster/open.ts';
import { configurationOf, readConfigSource } from '../files/configuration.ts';
import { parseSettings } from '../files/settings.ts';
import { labelOf, readText } from '../files/text.ts';
import { count, sanitize } from '../terminal/text.ts';
import { adopt, exemptionOf, type Adoption } from './adoption.ts';
import { Rules, ruleFor, type Rule } from './mapping.ts';

export interface ImportFlags extends Omit<ConnectionFlags, 'namespace'> {
  namespace: string[];
  queuelabel?: string;
  queuemapping?: Record<string, string>;
  queuemappingFile?: string;
  addLabels?: Record<string, string>;
  excludeResourcePrefixes?: string[];
  config?: string;
  concurrentWorkers: number;
  qps: number;
  burst: number;
  dryRun: boolean;
  verbose?: boolean;
}

interface Fault {
  pod: string;
  cause: string;
}

const NEEDED_KINDS: readonly Kind[] = [
  kinds.LocalQueue,
  kinds.ClusterQueue,
  kinds.ResourceFlavor,
  kinds.PriorityClass,
  kinds.WorkloadPriorityClass,
  kinds.Node,
];

export async function importPods(flags: ImportFlags): Promise<void> {
  const { addLabels = {} } = flags;
  const badLabel = Object.entries(addLabels).find(([key, value]) => !isLabelKey(key) || !isLabelValue(value));
  if (badLabel) throw new InputError(`--add-labels: ${JSON.stringify(badLabel.join('='))} is not a valid label`);
  const [rules, configuration] = [await rulesOf(flags), await readConfiguration(flags)];
  const namespaces = [...new Set(flags.namespace)];
  await using cluster = await openCluster({ ...flags, namespace: undefined });
  const { client } = cluster;
  const context = { cluster: await readLookup(client, namespaces), configuration, now: Date.now() };

  const adoptions: Adoption[] = [];
  const faults: Fault[] = [];
  let skipped = 0;
  for (const namespace of namespaces) {
    for (const stored of await client.list(kinds.Pod, { namespace })) {
      await collectFault(faults, stored, () => {
        const pod = kinds.Pod.schema.parse(stored);
        const rule: Rule | undefined = exemptionOf(pod) ? { skip: true } : ruleFor(pod, rules);
        if (!rule)
          throw new InputError(
            'no rule gives it a queue. To leave such Pods alone, end a mapping file with "- skip: true"',
          );
        const queue = rule.skip ? undefined : defined(rule.toLocalQueue, 'A rule has neither a queue nor skip');
        if (queue === undefined) skipped++;
        else adoptions.push(adopt(pod, queue, addLabels, context));
        const outcome = queue === undefined ? `skipped (${exemptionOf(pod) ?? 'by a rule'})` : `to ${queue}`;
        if (flags.verbose) console.log(sanitize(`${keyOf(pod)}: ${outcome}`));
      });
    }
  }
  console.log(
    `Checked: ${count(adoptions.length, 'Pod')} to import, ${skipped} to skip, ${faults.length} with a fault.`,
  );
  if (faults.length > 0) throw failure('nothing was imported', faults);
  if (flags.dryRun) return console.log('This was a dry run. To import them, add --dry-run=false.');

  await inParallel(adoptions, flags.concurrentWorkers, (adoption) =>
    collectFault(faults, adoption.pod, () => write(client, adoption)),
  );
  console.log(`Imported ${count(adoptions.length - faults.length, 'Pod')}.`);
  if (faults.length > 0)
    throw failure('these were not imported, and another run goes on where this one stopped', faults);
}

async function rulesOf({ queuelabel, queuemapping, queuemappingFile: file }: ImportFlags): Promise<Rule[]> {
  if (file !== undefined) return parseSettings(Rules, await readText(file, 1), labelOf(file));
  if (!queuelabel || !queuemapping)
    throw new InputError('give both --queuelabel and --queuemapping, or else --queuemapping-file');
  return Object.entries(queuemapping).map(([value, toLocalQueue]) => ({
    match: { labels: { [queuelabel]: value } },
    toLocalQueue,
  }));
}

async function readConfiguration({ config, excludeResourcePrefixes: added = [] }: ImportFlags): Promise<Configuration> {
  const configuration = configurationOf(await readConfigSource(config));
  const prefixes = [...configuration.resources.excludeResourcePrefixes, ...added];
  return setIn(configuration, ['resources', 'excludeResourcePrefixes'], prefixes);
}

/** The objects that an adoption reads, as they are now. Only these namespaces are listed. */
async function readLookup(client: Client, namespaces: readonly string[]): Promise<Lookup> {
  const lookup = new MemoryLookup();
  for (const kind of NEEDED_KINDS) {
    const scopes = kind.namespaced ? namespaces : [undefined];
    const lists = await Promise.all(scopes.map((namespace) => client.list(kind, { namespace })));
    for (const object of lists.flat().flatMap((stored) => kind.schema.safeParse(stored).data ?? [])) lookup.set(object);
  }
  return lookup;
}

async function collectFault(faults: Fault[], pod: { metadata: { name: string } }, step: () => unknown): Promise<void> {
  try {
    await step();
  } catch (error) {
    if (!(error instanceof InputError || error instanceof ApiError)) throw error;
    faults.push({ pod: keyOf(pod), cause: error.message });
  }
}

function failure(heading: string, faults: Fault[]): InputError {
  const lines = [...Map.groupBy(faults, ({ cause }) => cause)].map(
    ([cause, alike]) => `  ${firstFew(alike.map(({ pod }) => pod))}: ${sanitize(cause)}`,
  );
  return new InputError([`${heading}:`, ...lines]);
}

/**
 * The gate keeps a running manager from preempting others for a Pod that runs already. The Pod is marked last, since
 * the Pod integration stops a marked Pod that has no admitted Workload. Every step may be repeated.
 */
async function write(client: Client, { pod, podMetadata, workload, status }: Adoption): Promise<void> {
  const ref = { namespace: workload.metadata.namespace, name: workload.metadata.name };
  // With the integration off, nobody would remove the finalizer, and a deleted Pod would keep its quota.
  const gated = withAnnotations(withoutFinalizer(workload, Keys.resourceInUse), {
    [Keys.admissionGatedBy]: 'sluice.dev/import',
  });
  const stored =
    (await client.get<Workload>(kinds.Workload, ref)) ?? (await client.create<Workload>(kinds.Workload, gated));
  if (!isTrue(stored, 'QuotaReserved')) {
    const options = { subresource: 'status', fieldManager: FieldManagers.admission };
    await client.apply(kinds.Workload, { metadata: ref, status }, options);
  }
  await client.patch(kinds.Workload, ref, { metadata: { annotations: { [Keys.admissionGatedBy]: null } } });
  await client.patch(kinds.Pod, pod.metadata, { metadata: { uid: pod.metadata.uid, ...podMetadata } });
}
