// docs/architecture.md explains the layers.
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../release/workspace.ts';
import { importsUnder } from './imports.ts';
import { cyclesIn, layerViolationsIn } from './rules.ts';

const CORE_LAYERS = {
  '': [['internal.ts'], ['index.ts'], ['controllers/'], ['devices/'], ['scheduler/'], ['sdk/'], ['base/']],
  'scheduler/': [
    ['scheduler.ts'],
    ['reports/'],
    ['cycle/'],
    ['policies/'],
    ['admission/'],
    ['cache/'],
    ['model/'],
    ['quota/', 'topology/'],
  ],
  'scheduler/policies/': 'independent',
};

const folders = globSync(['{packages,integrations}/*/src', 'packages/dashboard/page'], { cwd: ROOT }).sort();

test.each(folders)('the folders of %s form no import cycle', (folder) => {
  expect(cyclesIn(importsUnder(join(ROOT, folder)))).toEqual([]);
});

test("the core's imports go down its layers", () => {
  const imports = importsUnder(join(ROOT, 'packages/core/src'));
  expect(imports).not.toEqual([]);
  expect(layerViolationsIn(imports, CORE_LAYERS)).toEqual([]);
});
