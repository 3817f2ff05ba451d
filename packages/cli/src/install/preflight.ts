import { InputError, customResourceDefinitions } from '@sluice/api';
import { getIn } from '@sluice/core';
import { definitions, type Client } from '@sluice/kube';
import { previewTakeover, type TakeoverAction, type Installation } from '@sluice/manager';
import { intermediateKinds } from '../adapters/bundled.ts';
import { loadAdapters, notLoaded, thirdPartyIn } from '../adapters/load.ts';
import { mayNameCode } from '../adapters/origin.ts';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { findInstalled } from '../cluster/managers.ts';
import { openCluster, type Cluster } from '../cluster/open.ts';
import { configurationOf, readConfigSource, type ConfigSource } from '../files/configuration.ts';
import { alignColumns } from '../terminal/table.ts';
import { printJson, count } from '../terminal/text.ts';

export interface PreflightFlags extends ConnectionFlags {
  config?: string;
  featureGates?: string;
  namespace: string;
  output?: 'json';
}

type Finding = Omit<TakeoverAction, 'action'> & { action: TakeoverAction['action'] | 'refuse' };

const blocker = (kind: string, key: string, cause: string): Finding => ({ action: 'refuse', kind, key, cause });

async function findConfigSource({ client, namespace }: Cluster, flags: PreflightFlags): Promise<ConfigSource> {
  const found = (await readConfigSource(flags.config)) ?? (await findInstalled(client, namespace));
  if (!found) throw new InputError(`no manager is installed in ${namespace}. Give --namespace or --config.`);
  return { ...found, featureGates: flags.featureGates ?? found.featureGates };
}

/** The Configuration and adapters that Sluice would run with, or why it would not start. */
async function installationOf(configSource: ConfigSource, namespace: string): Promise<Installation | Finding[]> {
  const { source, isFromFlag } = configSource;
  let unloaded: string[];
  try {
    const configuration = configurationOf(configSource, { namespace });
    unloaded = isFromFlag ? [] : thirdPartyIn(configuration).filter(mayNameCode);
    if (unloaded.length === 0)
      return { configuration, adapters: await loadAdapters(configuration, source), intermediateKinds };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // A fault in --feature-gates names that flag. The Configuration has a column of its own.
    const prefix = error.source && error.source !== source ? `${error.source}: ` : '';
    return error.causes.map((cause) => blocker('Configuration', source, prefix + cause));
  }
  throw new InputError(`${notLoaded(unloaded, source)} Without them a takeover cannot be checked.`);
}

/** The API server would refuse a CRD that no longer has a version which may still be stored. */
async function oldVersions(client: Client): Promise<Finding[]> {
  const check = async ({ name }: { name: string }): Promise<Finding[]> => {
    const stored = getIn(await client.get(definitions, { name }), ['status', 'storedVersions']) as string[] | undefined;
    const old = stored?.filter((version) => version !== 'v1beta2') ?? [];
    const cause = `It still stores ${old.join(' and ')}. Migrate its objects to v1beta2 first.`;
    return old.length > 0 ? [blocker(definitions.kind, name, cause)] : [];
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
  // The status if anything is thrown, which means that the check could not be made.
  process.exitCode = 2;
  await using cluster = await openCluster(flags);
  const installation = await installationOf(await findConfigSource(cluster, flags), cluster.namespace);
  const isRefused = Array.isArray(installation);
  const ofObjects = isRefused ? installation : await previewTakeover(installation, cluster.client);
  const findings = [...(await oldVersions(cluster.client)), ...ofObjects];
  const objections = findings.filter(({ action }) => !['keep', 'charge', 'note'].includes(action)).length;
  if (flags.output === 'json') printJson({ safe: objections === 0, findings });
  else console.log(reportOf(findings, objections, !isRefused));
  process.exitCode = objections > 0 ? 1 : 0;
}
