import { type Configuration, type ConfigurationOptions, defaultConfiguration, parseConfiguration } from '@sluice/api';

import { readText } from './text.ts';

/** The key of the Configuration in the manager's ConfigMap. */
export const CONFIGURATION_KEY = 'controller_manager_config.yaml';

/** The text of a Configuration, from `--config`, a data file or the cluster. */
export interface ConfigSource {
  /** Names the file or ConfigMap, for messages. */
  readonly source: string;
  readonly text: string;
  readonly featureGates?: string | undefined;
  /** Whether the user named it with `--config`. No other Configuration may load third-party adapters. */
  readonly isFromFlag?: boolean;
  /** Set where it may have been inferred. If it then lists no frameworks, which kinds are enabled is not known. */
  readonly isPartial?: boolean;
}

export const readConfigSource = async (file: string | undefined): Promise<ConfigSource | undefined> =>
  file === undefined ? undefined : { source: file, text: await readText(file), isFromFlag: true };

export const configurationOf = (
  configSource: ConfigSource | undefined,
  options?: ConfigurationOptions,
): Configuration =>
  configSource
    ? parseConfiguration(configSource.text, configSource.source, {
        featureGates: configSource.featureGates,
        ...options,
      })
    : defaultConfiguration({}, options);
