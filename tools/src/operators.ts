// `npm run e2e:operators -- DIR [FILE...]` runs jobs under the real operators that DIR holds.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fail, handOver } from '../../packages/sandbox/src/toolchain/index.js';

// Most operators listen on every address, and have no setting for it. So the run gets a network with only 127.0.0.1.
const LOOPBACK_ONLY = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

const [given, ...filters] = process.argv.slice(2);
if (given) {
  const SLUICE_OPERATORS = resolve(process.env.INIT_CWD ?? '.', given);
  if (!existsSync(SLUICE_OPERATORS)) fail(`${SLUICE_OPERATORS} does not exist.`);
  const { status, stderr, error } = spawnSync('unshare', [...LOOPBACK_ONLY, 'true'], { encoding: 'utf8' });
  if (status !== 0) {
    fail(
      `The operators need a network namespace, and so Linux with unshare and ip: ${error?.message ?? stderr.trim()}\n` +
        '"npm run e2e:kind" runs the same scenarios in containers.',
    );
  }
  const vitest = ['vitest', 'run', '--root=e2e', '--project=operators', '--reporter=verbose', ...filters];
  handOver('unshare', [...LOOPBACK_ONLY, ...vitest], { env: { ...process.env, SLUICE_OPERATORS } });
} else {
  console.log('Skipped. Name a folder that has NAME/manager and NAME/manifests.yaml: npm run e2e:operators -- DIR');
}
