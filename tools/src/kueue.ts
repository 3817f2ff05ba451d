// `npm run e2e:kueue -- DIR` moves a sandbox from a real Kueue to Sluice and back.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fail, handOver } from '../../packages/sandbox/src/toolchain/index.js';

const NEEDED = ['bin/manager', 'bin/kueuectl', 'charts/kueue'];

const [given, ...filters] = process.argv.slice(2);
if (given) {
  const SLUICE_KUEUE = resolve(process.env.INIT_CWD ?? '.', given);
  const missing = NEEDED.filter((path) => !existsSync(join(SLUICE_KUEUE, path)));
  if (missing.length > 0) fail(`${SLUICE_KUEUE} has no ${missing.join(' and no ')}.`);
  handOver('vitest', ['run', '--root=e2e', '--project=kueue', ...filters], { env: { ...process.env, SLUICE_KUEUE } });
} else {
  console.log(`Skipped. Name a folder that has Kueue's ${NEEDED.join(', ')}: npm run e2e:kueue -- DIR`);
}
