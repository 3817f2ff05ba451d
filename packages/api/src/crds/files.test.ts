// The files in crds/ are snapshots: this test fails when they are stale, and `npm run crds` rewrites them.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { customResourceDefinitions } from './definitions.ts';

const FOLDER = join(import.meta.dirname, '../../crds');
const HEADER = '# Generated from the schemas in src/kueue. To update it, run `npm run crds`.\n';
const files = customResourceDefinitions({ alpha: true }).map((crd) => ({ name: `${crd.spec.names.plural}.yaml`, crd }));

test.each(files)('crds/$name is up to date', async ({ name, crd }) => {
  const yaml = stringify(crd, { aliasDuplicateObjects: false, lineWidth: 120, version: '1.1' });
  await expect(HEADER + yaml).toMatchFileSnapshot(join(FOLDER, name));
});

test('crds/ has no file for a kind that does not exist', () => {
  expect(files.map(({ name }) => name)).toEqual(expect.arrayContaining(readdirSync(FOLDER)));
});

function undescribed(schema, path) {
  const inner = schema.items ?? schema.additionalProperties;
  return [
    ...(inner ? undescribed(inner, `${path}[]`) : []),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
      ...(field.description ? [] : [`${path}.${name}`]),
      ...undescribed(field, `${path}.${name}`),
    ]),
  ];
}

test.each(files)('kubectl explain describes every field of $name', ({ crd }) => {
  const schema = crd.spec.versions[0].schema.openAPIV3Schema;
  expect(schema.description).toContain(crd.spec.names.kind);
  // The API server describes metadata itself.
  expect(undescribed(schema, '')).toEqual(['.metadata']);
});
