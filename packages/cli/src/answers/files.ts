// Reads the state of a cluster from snapshots and manifests.
import { existsSync } from 'node:fs';
import { InputError, describeFieldError } from '@sluice/api';
import { typeKey, type Adapter } from '@sluice/core/internal';
import {
  isSnapshot,
  kubectlName,
  lastOfEach,
  parseSnapshot,
  takeIn,
  type AppliedManifests,
  type ClusterState,
  type Manifest,
  type Snapshot,
} from '@sluice/simulator';
import { BUNDLED } from '../adapters/bundled.ts';
import { loadAdapters, notLoaded, originOf, thirdPartyIn } from '../adapters/load.ts';
import { importAdapter } from '../adapters/origin.ts';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { configurationOf, type ConfigSource } from '../files/configuration.ts';
import { parseManifests } from '../files/manifests.ts';
import { filesAt, labelOf, readText } from '../files/text.ts';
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
}

export function parseFile(text: string, source: string): ParsedFiles {
  if (isSnapshot(text)) {
    const snapshot = parseSnapshot(text, source);
    const { configuration, featureGates } = snapshot;
    return {
      manifests: [],
      snapshot,
      configSource: configuration && { source, text: JSON.stringify(configuration), featureGates },
    };
  }
  const all = parseManifests(text, source);
  const isConfiguration = ({ object }: Manifest): boolean => object.apiVersion.startsWith('config.kueue.x-k8s.io/');
  const found = all.findLast(isConfiguration)?.object;
  return {
    manifests: all.filter((manifest) => !isConfiguration(manifest)),
    configSource: found && { source, text: JSON.stringify({ ...found, metadata: undefined }) },
  };
}

/** Of several snapshots or Configurations, the last one counts. */
export const mergeFiles = (all: readonly ParsedFiles[]): ParsedFiles => ({
  manifests: all.flatMap(({ manifests }) => manifests),
  snapshot: all.findLast(({ snapshot }) => snapshot)?.snapshot,
  configSource: all.findLast(({ configSource }) => configSource)?.configSource,
});

export async function readFiles(paths: readonly string[]): Promise<ParsedFiles> {
  const all: ParsedFiles[] = [];
  for (const path of paths) {
    for (const file of await filesAt(path)) all.push(parseFile(await readText(file, MOST_MEBIBYTES), labelOf(file)));
  }
  return mergeFiles(all);
}

/** The adapters that the Configuration enables, or without one, those of all bundled kinds among the manifests. */
export async function adaptersFor(
  manifests: readonly Manifest[],
  configSource: ConfigSource | undefined,
): Promise<Adapter[]> {
  if (configSource && /frameworks/.test(configSource.text)) {
    const configuration = configurationOf(configSource);
    // Whoever wrote a data file, or the cluster's Configuration, must not choose what runs here.
    const skipped = new Set(configSource.isFromFlag ? [] : thirdPartyIn(configuration));
    return loadAdapters(configuration, configSource.source, skipped);
  }
  const types = new Set(manifests.map(({ object }) => typeKey(object)));
  const used = Object.entries(BUNDLED).filter(([, { type }]) => types.has(typeKey(type)));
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

/** The manifests as the cluster would store them. One that the webhooks would reject is an error. */
export async function applyManifests(
  { manifests, configSource }: ParsedFiles,
  base: ClusterState,
  namespace?: string,
): Promise<AppliedManifests> {
  const applied = takeIn(manifests, base, { adapters: await adaptersFor(manifests, configSource), namespace });
  const faults = applied.rejections.flatMap(({ source, object: { kind, metadata }, refusals }) =>
    refusals.map(
      (refusal) => `${source}: ${kubectlName({ kind, name: metadata.name })}: ${describeFieldError(refusal)}`,
    ),
  );
  if (faults.length > 0) throw new InputError(faults.slice(0, 20));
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
