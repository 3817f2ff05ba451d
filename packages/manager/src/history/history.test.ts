import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HistoryStore } from '@sluice/history/store';
import { silentLog, systemClock } from '@sluice/kube';
import { expect, test } from 'vitest';
import { History } from './history.ts';

test('a follower answers from a file only while a leader writes it', async () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'sluice-history-'));
  const target = join(directory.path, 'history.db');
  const runtime = { log: silentLog, clock: systemClock, signal: new AbortController().signal, whileLeading() {} };
  using history = new History(runtime, { target });
  const ask = () => history.read((reader) => reader.call('namespaces'));
  await expect(ask()).rejects.toMatchObject({ status: 503, message: expect.stringContaining('need PostgreSQL') });
  const leader = await HistoryStore.open(target);
  await leader.noteProgress({ recordedUntil: Math.floor(Date.now() / 1000) });
  await leader[Symbol.asyncDispose]();
  expect(await ask()).toEqual([]);
});
