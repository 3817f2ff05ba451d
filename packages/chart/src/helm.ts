import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

import { parseDocuments, type KubeObject } from '@sluice/api';

export const CHART = join(import.meta.dirname, '..');

/** What `helm template` prints for these values. */
export function renderText(values: object = {}, { release = 'kueue', namespace = 'kueue-system' } = {}): string {
  const args = ['template', release, CHART, '--namespace', namespace, '--values', '-'];
  return execFileSync('helm', args, {
    input: JSON.stringify(values),
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: 2 ** 26,
  });
}

export const render = (...args: Parameters<typeof renderText>): KubeObject[] =>
  parseDocuments(renderText(...args), 'helm template') as KubeObject[];
