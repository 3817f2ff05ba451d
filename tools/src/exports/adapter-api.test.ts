import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, publishedPackages } from '../release/workspace.ts';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const sourcesOf = (folder) =>
  globSync(`${folder}/src/**/*.ts`, { cwd: ROOT }).filter((file) => !file.endsWith('.test.ts'));

/** Each name that a file imports or re-exports, with its module. Anything but a list of names counts as `*`. */
const importsOf = (file) =>
  [...read(file).matchAll(/(?:\{([^{}]*)\} from|from|import\(?) ?'([^']+)'/g)].flatMap(([, names = '*', from]) =>
    names
      .split(',')
      .map((name) => ({ name: name.trim().replace(/^type | as .*/g, ''), from }))
      .filter(({ name }) => name),
  );

const surface = importsOf('packages/core/src/sdk/index.ts').map(({ name }) => name);
const adapters = [...globSync('integrations/*', { cwd: ROOT }), 'examples/adapter'];

test.each(adapters)('%s imports only the adapter API, @sluice/api and other adapters', (folder) => {
  const isAllowed = ({ name, from }) =>
    from === '@sluice/core' ? surface.includes(name) : /^(\.\/|zod$|node:crypto$|@sluice\/(api$|adapter-))/.test(from);
  const imports = sourcesOf(folder).flatMap(importsOf);
  expect(imports).not.toEqual([]);
  expect(imports.filter((one) => !isAllowed(one))).toEqual([]);
});

test('docs/adapter-api.md describes exactly the names of the adapter API', () => {
  const firstCells = read('docs/adapter-api.md').match(/^\| `[^|]*/gm);
  const described = [...firstCells.join().matchAll(/`(\w+)[(`]/g)].map(([, name]) => name);
  expect(described.toSorted()).toEqual(surface.toSorted());
});

test('a package that imports @sluice/core/internal pins the version of core', () => {
  const packages = publishedPackages();
  const { version } = packages.find(({ name }) => name === '@sluice/core');
  const users = packages.filter(({ folder }) =>
    sourcesOf(folder).some((file) => read(file).includes("from '@sluice/core/internal'")),
  );
  expect(users.map(({ name }) => name)).toContain('@sluice/testing');
  const loose = users.filter((one) => ({ ...one.dependencies, ...one.peerDependencies })['@sluice/core'] !== version);
  expect(loose.map(({ name }) => name)).toEqual([]);
});
