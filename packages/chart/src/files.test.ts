import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { parseDocuments } from '@sluice/api';
import { expect, test } from 'vitest';

import { COMMAND, derivedFiles } from './files.ts';
import { CHART } from './helm.ts';

test.each(Object.keys(derivedFiles))('%s is up to date', async (file) => {
  const isCurrent = readFileSync(join(CHART, file), 'utf8') === (await derivedFiles[file]());
  expect(isCurrent, `${file} is stale. Run "${COMMAND}" and commit the result.`).toBe(true);
});

test('kustomize builds the base', () => {
  const built = execFileSync('kubectl', ['kustomize', join(CHART, 'kustomize')], { encoding: 'utf8' });
  const kinds = parseDocuments(built, 'kustomize').map(({ kind }) => kind);
  expect(kinds).toEqual(expect.arrayContaining(['Namespace', 'CustomResourceDefinition', 'Deployment', 'ClusterRole']));
});
