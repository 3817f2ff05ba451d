import { InputError, customResourceDefinitions, parseConfiguration } from '@sluice/api';
import { getIn } from '@sluice/core';
import type { Client, ResourceType } from '@sluice/kube';
import { previewTakeover, type TakeoverAction, type Installation } from '@sluice/manager';

import { mayNameCode } from '../adapters/origin.ts';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { type Cluster, openCluster } from '../cluster/open.ts';
import { readText } from '../files/text.ts';
import { intermediateKinds, loadAdapters, notLoaded, thirdPartyIn } from '../adapters/load.ts';
import { alignColumns } from '../terminal/table.ts';
import { count } from '../terminal/text.ts';
import { findInstalled, type Installed } from './installed.ts';

export interface PreflightFlags extends ConnectionFlags {
  config?: string;
  featureGates?: string;
  namespace: string;
  output?: 'json';
}

type Finding = Omit<TakeoverAction, 'action'> & { action: TakeoverAction['action'] | 'refuse' };

const CRD: ResourceType = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
};

async function settingsOf(
  { client, namespace }: Cluster,
  { config, featureGates }: PreflightFlags,
): Promise<Installed> {
  if (config !== undefined) return { source: config, text: await readText(config), featureGates };
  const installed = await findInstalled(client, namespace);
  if (!installed) throw new InputError(`no manager is installed in ${namespace}. Give --namespace or --config.`);
  return { ...installed, featureGates: featureGates ?? installed.featureGates };
}

/** What would be run, or why it would not start. */
async function installationOf(
  { source, text, featureGates }: Installed,
  namespace: string,
  isGiven: boolean,
): Promise<Installation | Finding[]> {
  let unloaded: string[];
  try {
    const configuration = parseConfiguration(text, source, { featureGates, namespace });
    unloaded = isGiven ? [] : thirdPartyIn(configuration).filter(mayNameCode);
    if (unloaded.length === 0)
      return { configuration, adapters: await loadAdapters(configuration, source), intermediateKinds };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // A fault in --feature-gates names that flag. The Configuration has a column of its own.
    const prefix = error.source && error.source !== source ? `${error.source}: ` : '';
    return error.causes.map((cause) => ({
      action: 'refuse',
      kind: 'Configuration',
      key: source,
      cause: prefix + cause,
    }));
  }
  throw new InputError(`${notLoaded(unloaded, source)} Without them a takeover cannot be checked.`);
}

/** The API server would refuse a CRD that no longer has a version which may still be stored. */
async function oldVersions(client: Client): Promise<Finding[]> {
  const check = async ({ name }: { name: string }): Promise<Finding[]> => {
    const stored = getIn(await client.get(CRD, { name }), ['status', 'storedVersions']) as string[] | undefined;
    const old = stored?.filter((version) => version !== 'v1beta2') ?? [];
    const cause = `It still stores ${old.join(' and ')}. Migrate its objects to v1beta2 first.`;
    return old.length > 0 ? [{ action: 'refuse', kind: CRD.kind, key: name, cause }] : [];
  };
  const ofKueue = customResourceDefinitions().filter(({ metadata }) => metadata.name.endsWith('.kueue.x-k8s.io'));
  return (await Promise.all(ofKueue.map(({ metadata }) => check(metadata)))).flat();
}

function reportOf(findings: readonly Finding[], objections: number, isComplete: boolean): string {
  const rows = findings.map(({ action, kind, key, cause }) => [action, kind, key, cause]);
  return [
    ...(rows.length > 0 ? [alignColumns([['WOULD', 'KIND', 'NAME', 'BECAUSE'], ...rows]), ''] : []),
    objections > 0 ? `Do not take over yet: ${count(objections, 'objection')}.` : 'A takeover would disturb nothing.',
    ...(isComplete
      ? []
      : ['Jobs and Workloads were not checked, since Sluice would not start with this Configuration.']),
  ].join('\n');
}

export async function preflight(flags: PreflightFlags): Promise<void> {
  // For whatever is thrown: the check could not be made.
  process.exitCode = 2;
  await using cluster = await openCluster(flags);
  const installation = await installationOf(
    await settingsOf(cluster, flags),
    cluster.namespace,
    flags.config !== undefined,
  );
  const isRefused = Array.isArray(installation);
  const ofObjects = isRefused ? installation : await previewTakeover(installation, cluster.client);
  const findings = [...(await oldVersions(cluster.client)), ...ofObjects];
  const objections = findings.filter(({ action }) => !['keep', 'charge', 'note'].includes(action)).length;
  const json = (): string => JSON.stringify({ safe: objections === 0, findings }, null, 2);
  console.log(flags.output === 'json' ? json() : reportOf(findings, objections, !isRefused));
  process.exitCode = objections > 0 ? 1 : 0;
}
