import { defaultConfiguration, kinds } from '@sluice/api';
import { definitions } from '@sluice/kube';
import { standInDefinition } from '@sluice/sandbox';

import { Mirror } from '../../packages/dashboard/src/mirror/mirror.ts';
import { test } from './fixture.ts';
import { faults } from './proxy.ts';

test("on a 404 the dashboard's mirror keeps its rows, and knows that they are out of date", async ({
  t,
  expect,
  onTestFinished,
}) => {
  await t.admin.create(definitions, standInDefinition(kinds.ResourceFlavor));
  await expect.poll(() => t.admin.create(kinds.ResourceFlavor, { metadata: { name: 'spot' }, spec: {} })).toBeDefined();
  const mirror = new Mirror(t.parts.client, defaultConfiguration(), t.parts.log);
  onTestFinished(() => mirror.stop());
  const { table, rows } = mirror.listed.resourceflavors;
  await table.load();
  await expect.poll(t.proxy.isWatched).toBe(true);

  const before = t.proxy.sent(/resourceflavors\?limit/).length;
  const mend = t.proxy.inject(/resourceflavors\?/, faults.status(404), Infinity);
  t.proxy.cutWatches();
  await expect.poll(() => t.proxy.sent(/resourceflavors\?limit/).length).toBeGreaterThanOrEqual(before + 2);
  expect([[...rows.keys()], mirror.isOutdated]).toEqual([['spot'], true]);
  mend();
  await expect.poll(() => mirror.isOutdated).toBe(false);
});
