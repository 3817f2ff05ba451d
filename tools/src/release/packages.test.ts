import { existsSync, globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, publishedPackages } from './workspace.ts';

const packages = publishedPackages();
const ours = (ranges = {}) => Object.entries(ranges).filter(([name]) => name.startsWith('@sluice/'));
const changesets = globSync('.changeset/*.md', { cwd: ROOT })
  .map((file) => readFileSync(join(ROOT, file), 'utf8').split('---')[1])
  .join();

test.each(packages)(
  '$name has a README, and a changelog or a changeset that will start one',
  ({ name, folder, files }) => {
    expect(existsSync(join(ROOT, folder, 'README.md')), 'README.md').toBe(true);
    expect(files, '"files" of its package.json').toContain('CHANGELOG.md');
    const isDescribed = existsSync(join(ROOT, folder, 'CHANGELOG.md')) || new RegExp(`${name}['"]`).test(changesets);
    expect(isDescribed, 'Run "npx changeset".').toBe(true);
  },
);

test.each(packages.filter(({ folder }) => folder.startsWith('integrations')))(
  '$name takes core as a peer',
  (adapter) => {
    expect(Object.keys(adapter.peerDependencies)).toContain('@sluice/core');
    expect(ours(adapter.dependencies).filter(([name]) => !name.startsWith('@sluice/adapter-'))).toEqual([]);
  },
);

test('only the command and other adapters depend on an adapter', () => {
  const others = packages.filter(({ folder }) => folder.startsWith('packages'));
  const users = others.filter(({ dependencies }) => ours(dependencies).some(([name]) => name.includes('/adapter-')));
  expect(users.map(({ name }) => name)).toEqual(['@sluice/cli']);
});

test('the command pins our packages, so that a release of any of them releases it too', () => {
  const { dependencies } = packages.find(({ name }) => name === '@sluice/cli');
  const loose = ours(dependencies).filter(([, range]) => !/^\d/.test(range));
  expect(loose, 'Take the "^" off these in packages/cli/package.json, and run "npm install".').toEqual([]);
});
