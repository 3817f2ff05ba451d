import { InputError, isDnsLabel, parseConfiguration } from '@sluice/api';
import { loadAdapters, thirdPartyIn } from '../adapters/load.ts';
import { readText } from '../files/text.ts';
import { toYaml } from '../files/yaml.ts';
import { fromChart, manifests, type InstallOptions } from './manifests.ts';
import { partsByEntry } from './parts.ts';

export interface ManifestsFlags {
  config?: string;
  namespace?: string;
  image?: string;
  output: 'yaml' | 'json';
  helmValues?: boolean;
}

function helmValues({ configuration, text, adapters }: InstallOptions): object {
  const thirdParty = partsByEntry(configuration, adapters, thirdPartyIn(configuration));
  return { managerConfig: { controllerManagerConfigYaml: text }, adapters: thirdParty };
}

export async function printManifests({ config, namespace, image, ...flags }: ManifestsFlags): Promise<void> {
  if (namespace !== undefined && !isDnsLabel(namespace)) {
    throw new InputError(`--namespace: ${JSON.stringify(namespace)} is not the name of a namespace`);
  }
  const file = config ?? 'the default Configuration';
  const text =
    config === undefined ? fromChart('configuration.yaml') : (await readText(config)).replaceAll('\r\n', '\n');
  const configuration = parseConfiguration(text, file, { namespace });
  if (namespace && namespace !== configuration.namespace) {
    throw new InputError(`${file}: namespace: ${configuration.namespace} is not the ${namespace} of --namespace`);
  }
  const options = { configuration, text, image, adapters: await loadAdapters(configuration, file) };
  const documents = flags.helmValues ? [helmValues(options)] : manifests(options);
  const whole = flags.helmValues ? documents[0] : { apiVersion: 'v1', kind: 'List', items: documents };
  process.stdout.write(flags.output === 'json' ? `${JSON.stringify(whole, null, 2)}\n` : toYaml(...documents));
}
