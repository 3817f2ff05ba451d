import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { silentLog, systemClock } from '@sluice/kube';
import { expect, onTestFinished, test, vi } from 'vitest';
import { selfIssued } from './certificate.ts';
import { certificateInFiles } from './files.ts';

function setUp() {
  const directory = mkdtempSync(join(tmpdir(), 'sluice-certificates-'));
  const stopping = new AbortController();
  onTestFinished(() => (stopping.abort(), rmSync(directory, { recursive: true })));
  const clock = { ...systemClock, after: (_, run) => systemClock.after(5, run) };
  const log = { ...silentLog, warn: vi.fn() };
  const write = (file, text) => writeFileSync(join(directory, file), text);
  return { log, write, open: () => certificateInFiles(directory, { clock, log, signal: stopping.signal }) };
}

test('a renewal is served once both its files are there', async () => {
  const { log, write, open } = setUp();
  const [first, second] = [await selfIssued(['a']), await selfIssued(['a'])];
  write('tls.crt', first.cert);
  write('tls.key', first.key);
  const certificate = await open();
  const served = [];
  certificate.listen(({ cert }) => served.push(cert));

  write('tls.crt', second.cert);
  await expect.poll(() => log.warn, { timeout: 30_000 }).toHaveBeenCalled();
  expect(certificate.current.cert).toBe(first.cert);
  write('tls.key', second.key);
  await expect.poll(() => served, { timeout: 30_000 }).toEqual([second.cert]);
});

test('a folder with no certificate is named', async () => {
  await expect(setUp().open()).rejects.toThrow(/sluice-certificates-\w+ must hold tls.crt and tls.key/);
});
