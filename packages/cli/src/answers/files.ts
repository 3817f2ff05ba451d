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
import { loadAdapters, loadBundledAdapters, notLoaded, originOf, thirdPartyIn } from '../adapters/load.ts';
import { importAdapter } from '../adapters/origin.ts';
import { configurationOf, type Stated } from '../files/configuration.ts';
import { filesAt } from '../files/folders.ts';
import { parseManifests } from '../files/manifests.ts';
import { labelOf, readText } from '../files/text.ts';
import { warn } from '../terminal/output.ts';

/** For snapshots and traces. YAML has a lower limit of its own. */
export const MOST_MEBIBYTES = 256;

export interface Contents {
  readonly manifests: readonly Manifest[];
  readonly snapshot?: Snapshot;
  readonly stated?: Stated;
}

export function contentsOf(text: string, source: string): Contents {
  if (isSnapshot(text)) {
    const snapshot = parseSnapshot(text, source);
    const { configuration, featureGates } = snapshot;
    return {
      manifests: [],
      snapshot,
      stated: configuration && { source, text: JSON.stringify(configuration), featureGates },
    };
  }
  const all = parseManifests(text, source);
  const isConfiguration = ({ object }: Manifest): boolean => object.apiVersion.startsWith('config.kueue.x-k8s.io/');
  const found = all.findLast(isConfiguration)?.object;
  return {
    manifests: all.filter((manifest) => !isConfiguration(manifest)),
    stated: found && { source, text: JSON.stringify({ ...found, metadata: undefined }) },
  };
}

/** Of several snapshots or Configurations, the last one counts. */
export const joinContents = (all: readonly Contents[]): Contents => ({
  manifests: all.flatMap(({ manifests }) => manifests),
  snapshot: all.findLast(({ snapshot }) => snapshot)?.snapshot,
  stated: all.findLast(({ stated }) => stated)?.stated,
});

export async function readContents(paths: readonly string[]): Promise<Contents> {
  const all: Contents[] = [];
  for (const path of paths) {
    for (const file of await filesAt(path)) all.push(contentsOf(await readText(file, MOST_MEBIBYTES), labelOf(file)));
  }
  return joinContents(all);
}

/** The adapters that the Configuration enables, or without one, those of all bundled kinds among the manifests. */
export async function adaptersFor(manifests: readonly Manifest[], stated: Stated | undefined): Promise<Adapter[]> {
  if (stated && /frameworks/.test(stated.text))
    return (stated.isGiven ? loadAdapters : loadBundledAdapters)(configurationOf(stated), stated.source);
  const types = new Set(manifests.map(({ object }) => typeKey(object)));
  const used = Object.entries(BUNDLED).filter(([, { type }]) => types.has(typeKey(type)));
  return Promise.all(used.map(([name]) => importAdapter(originOf(name, ''))));
}

/** The files by which the third-party adapters of `--config` are found. */
export function adapterFilesOf(given: Stated | undefined): string[] {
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
export function warnOfUnloaded(stated: Stated | undefined): void {
  if (!stated || stated.isGiven) return;
  const entries = thirdPartyIn(configurationOf(stated));
  if (entries.length > 0)
    warn(`${notLoaded(entries, stated.source)} Their Workloads still count, but manifests of their jobs are left out.`);
}

/** The manifests as the cluster would store them. One that the webhooks would reject is an error. */
export async function intakeOf(
  { manifests, stated }: Contents,
  base: ClusterState,
  namespace?: string,
): Promise<AppliedManifests> {
  const intake = takeIn(manifests, base, { adapters: await adaptersFor(manifests, stated), namespace });
  const faults = intake.rejections.flatMap(({ source, object: { kind, metadata }, refusals }) =>
    refusals.map(
      (refusal) => `${source}: ${kubectlName({ kind, name: metadata.name })}: ${describeFieldError(refusal)}`,
    ),
  );
  if (faults.length > 0) throw new InputError(faults.slice(0, 20));
  return intake;
}

/** The snapshot with the manifests applied. Jobs get Workloads, unless the files have those too. */
export async function stateOf(
  contents: Contents,
  namespace?: string,
  now = Date.now(),
): Promise<ClusterState & AppliedManifests> {
  const { snapshot, stated } = contents;
  const base = {
    configuration: configurationOf(stated),
    objects: snapshot?.objects ?? [],
    now: snapshot ? Date.parse(snapshot.takenAt) : now,
  };
  const intake = await intakeOf(contents, base, namespace);
  const { made = [], given = [] } = Object.groupBy(intake.submissions, ({ job }) =>
    job.kind === 'Workload' ? 'given' : 'made',
  );
  const workloads = [...made, ...given].flatMap((submission) => submission.workloads);
  return { ...base, ...intake, objects: lastOfEach([...base.objects, ...intake.settings, ...workloads]) };
}
