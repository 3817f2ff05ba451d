// Every manifest under examples/ is accepted as it is written.
/** @module-tag own-manager */
import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { parseConfiguration, parseDocuments } from '@sluice/api';

import { repository } from '../harness/cli.ts';
import { suite } from '../harness/suite.ts';
import { thirdPartyKinds } from '../harness/third-party.ts';

const test = suite({ crds: thirdPartyKinds });

const files = globSync('examples/**/*.{yaml,yml}', { cwd: repository, exclude: ['**/node_modules'] }).sort();

test('there are examples', () => {
  assert.notDeepEqual(files, []);
});

test('what the docs quote from an example is in it', () => {
  const unindented = (text) => text.replaceAll(/^ +/gm, '');
  for (const page of globSync('docs/*.md', { cwd: repository })) {
    const quotes = readFileSync(join(repository, page), 'utf8').matchAll(
      /<!-- (examples\/\S+) -->\s+```yaml\n(.*?)```/gs,
    );
    for (const [, file, quote] of quotes) {
      assert.ok(
        unindented(readFileSync(join(repository, file), 'utf8')).includes(unindented(quote)),
        `${page} misquotes ${file}`,
      );
    }
  }
});

test.for(files)('%s', { concurrent: false }, async (file, { t }) => {
  const path = join(repository, file);
  const text = readFileSync(path, 'utf8');
  const documents = parseDocuments(text, file);
  if (documents[0].kind === 'Configuration') return assert.ok(parseConfiguration(text, file));

  // Only namespaces are really made: examples that share a name must not meet each other's immutable fields.
  for (const document of documents) {
    const namespace = document.kind === 'Namespace' ? document.metadata.name : document.metadata.namespace;
    if (namespace) await t.api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  }
  const applied = await t.kubectl([
    'apply',
    '--dry-run=server',
    '--validate=strict',
    '--output=name',
    `--filename=${path}`,
  ]);
  assert.equal(applied.trim().split('\n').length, documents.length);
});
