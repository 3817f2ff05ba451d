// Reads the state of a cluster from snapshots and manifests.
import { existsSync } from 'node:fs';
import { dependenciesOf, InputError, describeFieldError, kinds, type KubeObject } from '@sluice/api';
import { getIn, typeKey, type Adapter } from '@sluice/core/internal';
import {
  isSnapshot,
  kubectlName,
  lastOfEach,
  parseSnapshot,
  takeIn,
  type AppliedManifests,
  type ClusterState,
  type Manifest,
  type Notice,
  type Snapshot,
} from '@sluice/simulator';
import { BUNDLED } from '../adapters/bundled.ts';
import { loadAdapters, notLoaded, originOf, thirdPartyIn } from '../adapters/load.ts';
import { importAdapter } from '../adapters/origin.ts';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { CONFIGURATION_KEY, configurationOf, type ConfigSource } from '../files/configuration.ts';
import { textsAt } from '../files/kustomize.ts';
import { parseManifests, upgradeIn } from '../files/manifests.ts';
import { warn } from '../terminal/text.ts';

/** For snapshots and traces. YAML has a lower limit of its own. */
export const MOST_MEBIBYTES = 256;

export interface AnswerFlags extends ConnectionFlags {
  filename?: string[];
  config?: string;
  output?: 'json' | 'csv';
}

export interface ParsedFiles {
  readonly manifests: readonly Manifest[];
  readonly snapshot?: Snapshot;
  readonly configSource?: ConfigSource;
  /** About what was read and does not count. */
  readonly notices?: readonly Notice[];
  /** Set where the files describe a cluster as it is. A reference to nothing is then a fact to tell, and no error. */
  readonly mayBeBroken?: boolean;
}

export function parseFile(text: string, source: string): ParsedFiles {
  if (isSnapshot(text)) {
    const snapshot = parseSnapshot(text, source);
    const { configuration, featureGates } = snapshot;
    return {
      manifests: [],
      snapshot,
      configSource: configuration && { source, text: JSON.stringify(configuration), featureGates, isPartial: true },
    };
  }
  const all = parseManifests(text, source);
  if (all.length === 0)
    return { manifests: [], notices: [{ level: 'warning', source, message: 'it holds no object' }] };
  const configurations = all.flatMap(({ object }) => configurationIn(object) ?? []);
  if (configurations.length > 1) throw new InputError(`${source}: it holds ${configurations.length} Configurations`);
  return {
    manifests: all.filter(({ object }) => configurationIn(object) === undefined),
    configSource: configurations.map((each) => ({ source, text: each }))[0],
  };
}

/** The text of the manager's Configuration, if the object is that or its ConfigMap. */
function configurationIn(object: KubeObject): string | undefined {
  const { apiVersion, kind } = object;
  if (apiVersion.startsWith('config.kueue.') || (kind === 'Configuration' && /kueue/i.test(apiVersion)))
    return JSON.stringify({ ...object, metadata: undefined });
  const text = kind === 'ConfigMap' && getIn(object, ['data', CONFIGURATION_KEY]);
  // Other operators use the same key.
  return typeof text === 'string' && text.includes('config.kueue.') ? text : undefined;
}

/** Of several snapshots or Configurations, the last one counts. */
export const mergeFiles = (all: readonly ParsedFiles[]): ParsedFiles => ({
  manifests: all.flatMap(({ manifests }) => manifests),
  snapshot: all.findLast(({ snapshot }) => snapshot)?.snapshot,
  configSource: all.findLast(({ configSource }) => configSource)?.configSource,
  notices: all.flatMap(({ notices = [] }) => notices),
});

/** With `isChange`, a snapshot is an error. So are files that hold nothing at all, as they are for kubectl. */
export async function readFiles(paths: readonly string[], { isChange = false } = {}): Promise<ParsedFiles> {
  const all: (ParsedFiles & { source: string })[] = [];
  for (const path of paths) {
    for await (const [source, text] of textsAt(path, MOST_MEBIBYTES)) {
      if (isChange && isSnapshot(text))
        throw new InputError(`${source}: it is a snapshot, and no change. Name it with --against`);
      all.push({ ...parseFile(text, source), source });
    }
  }
  const merged = mergeFiles(all);
  if (paths.length > 0 && merged.manifests.length === 0 && !merged.snapshot && !merged.configSource)
    throw new InputError(all.map(({ source }) => `${source}: it is empty: there is no object in it`).slice(0, 20));
  const outdone = all.flatMap(({ source, snapshot, configSource }): Notice | [] => {
    const leftOut = (what: string): Notice => ({
      level: 'warning',
      source,
      message: `a later ${what} replaces its own`,
    });
    if (snapshot) return snapshot === merged.snapshot ? [] : leftOut('snapshot');
    return configSource && configSource !== merged.configSource ? leftOut('Configuration') : [];
  });
  return { ...merged, notices: [...(merged.notices ?? []), ...outdone] };
}

export const saysWhatIsEnabled = (configSource: ConfigSource | undefined): configSource is ConfigSource =>
  configSource !== undefined && (!configSource.isPartial || configSource.text.includes('frameworks'));

export const JOB_TYPES = Object.values(BUNDLED).map(({ type }) => type);

/** The adapters that the Configuration enables, or without one, those of all bundled kinds among the manifests. */
export async function adaptersFor(
  manifests: readonly Manifest[],
  configSource: ConfigSource | undefined,
): Promise<Adapter[]> {
  if (saysWhatIsEnabled(configSource)) {
    const configuration = configurationOf(configSource);
    // Whoever wrote a data file, or the cluster's Configuration, must not choose what runs here.
    const skipped = new Set(configSource.isFromFlag ? [] : thirdPartyIn(configuration));
    return loadAdapters(configuration, configSource.source, skipped);
  }
  const types = new Set(manifests.map(({ object }) => typeKey(object)));
  const awaited = new Set(
    manifests.flatMap(({ object }) => dependenciesOf(object).map(({ name }) => name.split('/')[0])),
  );
  const used = Object.entries(BUNDLED).filter(
    ([, { type }]) => types.has(typeKey(type)) || awaited.has(type.kind.toLowerCase()),
  );
  return Promise.all(used.map(([name]) => importAdapter(originOf(name, ''))));
}

/** The files by which the third-party adapters of `--config` are found. */
export function adapterFilesOf(given: ConfigSource | undefined): string[] {
  if (!given) return [];
  return thirdPartyIn(configurationOf(given))
    .flatMap((entry) => {
      try {
        return originOf(entry, given.source).base;
      } catch {
        // `adaptersFor` says what is wrong with it.
        return [];
      }
    })
    .filter(existsSync);
}

/** Says which adapters `adaptersFor` leaves out. */
export function warnOfUnloaded(configSource: ConfigSource | undefined): void {
  if (!configSource || configSource.isFromFlag) return;
  const entries = thirdPartyIn(configurationOf(configSource));
  if (entries.length > 0)
    warn(
      `${notLoaded(entries, configSource.source)} Their Workloads still count, but manifests of their jobs are left out.`,
    );
}

/** The kinds that objects refer to, and that a snapshot does not hold. */
export const NOT_IN_SNAPSHOTS = [
  kinds.CapacityProvider,
  kinds.MultiKueueCluster,
  kinds.MultiKueueConfig,
  kinds.ProvisioningRequestConfig,
];

export const describeNotice = ({ source, object, message }: Omit<Notice, 'level'>): string =>
  [source, object, message].filter(Boolean).join(': ');

const MOST_TOLD = 20;
const firstLines = (lines: readonly string[]): string[] =>
  lines.length > MOST_TOLD ? [...lines.slice(0, MOST_TOLD), `and ${lines.length - MOST_TOLD} more`] : [...lines];

/** A command may apply the same files more than once. */
const told = new Set<string>();

/**
 * The manifests as the cluster would store them. One that it would refuse, or that cannot work, is an error. All else that
 * is doubtful or left out goes to the standard error. Kueue's v1beta1 is converted, since nothing is to be applied.
 */
export async function applyManifests(
  { manifests: written, snapshot, configSource, notices: read = [], mayBeBroken }: ParsedFiles,
  base: ClusterState,
  namespace?: string,
): Promise<AppliedManifests> {
  const manifests = written.map(({ source, object }) => ({ source, object: upgradeIn(source, object) as KubeObject }));
  const converted = written
    .filter(({ object }, index) => object.apiVersion !== manifests[index]!.object.apiVersion)
    .map(({ source }) => `${source}: v1beta1 is not served, and is read here as "sluice convert" would rewrite it`);
  const applied = takeIn(manifests, base, {
    adapters: await adaptersFor(manifests, configSource),
    namespace,
    jobTypes: JOB_TYPES,
    unread: snapshot ? NOT_IN_SNAPSHOTS.map(({ kind }) => kind) : [],
  });
  const refusals = applied.rejections.flatMap(({ source, object: { kind, metadata }, refusals: all }) =>
    all.map((refusal) => `${source}: ${kubectlName({ kind, name: metadata.name })}: ${describeFieldError(refusal)}`),
  );
  const errors = mayBeBroken ? [] : applied.notices.filter(({ level }) => level === 'error');
  if (refusals.length + errors.length > 0)
    throw new InputError(firstLines([...refusals, ...errors.map(describeNotice)]));

  const unqueued = mayBeBroken ? applied.submissions.filter(({ problem }) => problem) : [];
  const lines = new Set([
    ...converted,
    ...[...read, ...applied.notices].map(describeNotice),
    ...unqueued.map(({ job, problem }) => `${kubectlName({ kind: job.kind, name: job.metadata.name })}: ${problem}`),
  ]).difference(told);
  for (const line of lines) told.add(line);
  firstLines([...lines]).forEach(warn);
  return applied;
}

/** The snapshot with the manifests applied. Jobs get Workloads, unless the files have those too. */
export async function stateOf(
  contents: ParsedFiles,
  namespace?: string,
  now = Date.now(),
): Promise<ClusterState & AppliedManifests> {
  const { snapshot, configSource } = contents;
  const base = {
    configuration: configurationOf(configSource),
    objects: snapshot?.objects ?? [],
    now: snapshot ? Date.parse(snapshot.takenAt) : now,
  };
  const applied = await applyManifests(contents, base, namespace);
  const { made = [], given = [] } = Object.groupBy(applied.submissions, ({ job }) =>
    job.kind === 'Workload' ? 'given' : 'made',
  );
  const workloads = [...made, ...given].flatMap((submission) => submission.workloads);
  return { ...base, ...applied, objects: lastOfEach([...base.objects, ...applied.settings, ...workloads]) };
}
