import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { parseDocuments } from '@sluice/api';
import { expect, test } from 'vitest';

import { ROOT, publishedPackages } from './workspace.ts';

const [{ jobs }] = parseDocuments(readFileSync(join(ROOT, '.github/workflows/release.yaml'), 'utf8'), 'release.yaml');

test('the release workflow uses the publishing registry only with its token, and only for our packages', () => {
  const { steps } = jobs.packages;
  const index = steps.findIndex((step) => step.with?.['registry-url']);
  expect(steps.slice(0, index).map(({ run }) => run)).toContain('npm ci');
  expect(steps.slice(index + 1)).toMatchObject([{ env: { NODE_AUTH_TOKEN: expect.stringContaining('secrets.') } }]);
  expect(new Set(publishedPackages().map(({ name }) => name.split('/')[0]))).toEqual(
    new Set([steps[index].with.scope]),
  );
});
