import { InputError, parseConfiguration, type ResourceType } from '@sluice/api';
import { messageOf } from '@sluice/kube';
import { BUNDLED } from '../adapters/bundled.ts';
import { loadAdapters, notLoaded, originOf, thirdPartyIn } from '../adapters/load.ts';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { discoveryOf } from '../cluster/discovery.ts';
import { findInstalled } from '../cluster/managers.ts';
import { openCluster, type Cluster } from '../cluster/open.ts';
import { configurationOf, readConfigSource } from '../files/configuration.ts';
import { alignColumns } from '../terminal/table.ts';
import { printJson, warn } from '../terminal/text.ts';

export interface IntegrationsFlags extends ConnectionFlags {
  config?: string;
  namespace: string;
  output?: 'json';
}

/** A field is undefined if its value could not be found out. */
interface Row {
  name: string;
  package?: string;
  version?: string;
  type?: ResourceType;
  enabled?: boolean;
  served?: boolean;
}

/** The list is useful without a cluster too, so a failure to ask the cluster is only a warning. */
const orWarn = <T>(subject: string, answer: Promise<T>): Promise<T | undefined> =>
  answer.catch((error: unknown): undefined => {
    warn(`Cannot tell ${subject}: ${messageOf(error)}`);
  });

/** The enabled entries, and the kind of each where that is known here. */
async function enabledIn(file: string): Promise<Map<string, ResourceType | undefined>> {
  const configuration = configurationOf(await readConfigSource(file));
  const adapters = await loadAdapters(configuration, file);
  return new Map(configuration.integrations.frameworks.map((name, index) => [name, adapters[index]?.kind]));
}

async function enabledOn({ client, namespace }: Cluster): Promise<Map<string, undefined>> {
  const installed = await findInstalled(client, namespace);
  if (!installed) throw new InputError(`no manager is installed in ${namespace}. Give --config or --namespace.`);
  const configuration = parseConfiguration(installed.text, installed.source, { namespace });
  const unloaded = thirdPartyIn(configuration);
  if (unloaded.length > 0) warn(notLoaded(unloaded, installed.source));
  return new Map(configuration.integrations.frameworks.map((name) => [name, undefined]));
}

export async function listIntegrations(flags: IntegrationsFlags): Promise<void> {
  const { config } = flags;
  const fromFile = config === undefined ? undefined : await enabledIn(config);
  await using cluster = await orWarn('what the cluster has', openCluster(flags));
  const enabled = fromFile ?? (cluster && (await orWarn('what is enabled', enabledOn(cluster))));

  const rows = [...new Set([...Object.keys(BUNDLED), ...(enabled?.keys() ?? [])])].map((name): Row => {
    const type = BUNDLED[name]?.type ?? enabled?.get(name);
    // An adapter that only the cluster names is in the manager's image, and not on this machine.
    const manifest = type && originOf(name, config ?? '').manifest;
    return { name, package: manifest?.name, version: manifest?.version, type, enabled: enabled?.has(name) };
  });
  if (cluster) {
    const discovery = discoveryOf(cluster.client);
    const look = async (row: Row): Promise<void> => {
      row.served = row.type && (await discovery.typeOf(row.type)) !== undefined;
    };
    await orWarn('which CRDs are present', Promise.all(rows.map(look)));
  }
  if (flags.output === 'json') printJson(rows.map(toJson));
  else console.log(tableOf(rows));
}

const toJson = ({ type, ...row }: Row): object => ({ ...row, apiVersion: type?.apiVersion, kind: type?.kind });

function tableOf(rows: readonly Row[]): string {
  const either = (value: boolean | undefined, yes: string, no: string): string | undefined =>
    value === undefined ? undefined : value ? yes : no;
  const cellsOf = ({ name, type, enabled, served, ...origin }: Row): string[] => {
    // A CRD's group has a dot in it.
    const crd = type && !type.apiVersion.includes('.') ? 'built in' : either(served, 'present', 'missing');
    return [name, type?.kind, origin.package, origin.version, either(enabled, 'yes', 'no'), crd].map(
      (cell) => cell ?? '<unknown>',
    );
  };
  return alignColumns([['NAME', 'KIND', 'PACKAGE', 'VERSION', 'ENABLED', 'CRD'], ...rows.map(cellsOf)]);
}
