import { type Configuration, type ConfigurationOptions, defaultConfiguration, parseConfiguration } from '@sluice/api';

import { readText } from './text.ts';

/** The text of a Configuration, from `--config`, a data file or the cluster. */
export interface Stated {
  /** Names the file or ConfigMap, for messages. */
  readonly source: string;
  readonly text: string;
  readonly featureGates?: string | undefined;
  /** Whether the user named it with `--config`. No other Configuration may load third-party adapters. */
  readonly isGiven?: boolean;
}

export const readStated = async (file: string | undefined): Promise<Stated | undefined> =>
  file === undefined ? undefined : { source: file, text: await readText(file), isGiven: true };

export const configurationOf = (stated: Stated | undefined, options?: ConfigurationOptions): Configuration =>
  stated
    ? parseConfiguration(stated.text, stated.source, { featureGates: stated.featureGates, ...options })
    : defaultConfiguration({}, options);
