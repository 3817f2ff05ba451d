// The YAML and the transcripts of the manual, with every bundled adapter enabled.
/** @module-tag own-manager */
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { defaultConfiguration, parseConfiguration, parseDocuments } from '@sluice/api';
import { BUNDLED } from '@sluice/cli/install';

import { repository, sluice, succeed } from '../harness/cli.ts';
import { suite } from '../harness/suite.ts';
import { thirdPartyKinds } from '../harness/third-party.ts';
import { trainingRuntime } from '../lib/jobs/builders.ts';

const test = suite({
  crds: thirdPartyKinds,
  config: {
    integrations: { frameworks: Object.keys(BUNDLED) },
    featureGates: { DynamicQuotaOrchestration: true, SparkApplicationIntegration: true },
  },
});

const read = (page) => readFileSync(join(repository, page), 'utf8');
const pages = globSync(['README.md', 'docs/*.md', 'integrations/*/README.md'], { cwd: repository }).sort();

/** Quotes from examples/ are fragments, and `examples.test.ts` has them. */
const blocks = pages.flatMap((page) =>
  Array.from(read(page).matchAll(/(?<!<!-- examples\S+ -->\s+)```yaml\n(.*?)```/gs), ([, text], index) => [
    `${page}, block ${index + 1}`,
    parseDocuments(text, page),
  ]),
);

const isManifest = ({ kind }) => kind !== undefined && kind !== 'Configuration';
const settings = defaultConfiguration({ admissionFairSharing: {} });
const isSettings = (document) => Object.keys(document).some((field) => field in settings);

test.for(blocks.filter(([, documents]) => documents.every(isManifest)))(
  'the API server accepts %s',
  async ([, documents], { t, expect }) => {
    // A TrainJob is refused without its runtime.
    for (const { spec } of documents.filter(({ kind }) => kind === 'TrainJob')) {
      const runtime = trainingRuntime(spec.runtimeRef.name, { node: [1, { cpu: 1 }] });
      await t.create({ ...runtime, kind: 'ClusterTrainingRuntime' });
    }
    for (const document of documents) {
      const create = ['create', '--dry-run=server', '--validate=strict', '--filename=-'];
      expect(await t.kubectl(create, document)).toContain('created');
    }
  },
);

test.for(blocks.filter(([, [first]]) => !isManifest(first) && isSettings(first)))(
  'the manager can read %s',
  ([name, [fields]], { expect }) => {
    const text = JSON.stringify({ apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration', ...fields });
    expect(() => parseConfiguration(text, name)).not.toThrow();
  },
);

test('simulate prints what its page shows', async ({ expect }) => {
  const [, folder, line, shown] = /```console\n\$ cd (.*?)\n\$ sluice (.*?)\n(.*?)```/s.exec(read('docs/simulate.md'));
  expect(await succeed([...sluice, ...line.split(' ')], join(repository, folder))).toBe(shown);
});
