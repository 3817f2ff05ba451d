import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT, publishedPackages } from '../release/workspace.ts';
import { reportOf } from './report.ts';

const built = mkdtempSync(join(tmpdir(), 'sluice-exports-'));
afterAll(() => rmSync(built, { recursive: true }));

beforeAll(() => {
  const flags = ['--noEmit', 'false', '--noCheck', '--emitDeclarationOnly', '--removeComments', '--outDir', built];
  execFileSync(join(ROOT, 'node_modules/.bin/tsc'), ['--project', ROOT, ...flags]);
}, 300_000);

const libraries = publishedPackages().filter(({ folder }) => existsSync(join(ROOT, folder, 'src/index.ts')));

test.each(libraries)(
  '$name exports what its exports.txt says, which "npm run exports" rewrites',
  async ({ folder }) => {
    await expect(reportOf(join(built, folder, 'src/index.d.ts'))).toMatchFileSnapshot(
      join(ROOT, folder, 'exports.txt'),
    );
  },
);
