// Runs every project's tests through nx, and adds up vitest's summaries, including those that nx replays from its cache.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';

const nx = spawn('nx', ['run-many', '-t', 'test', '--output-style=static', ...process.argv.slice(2)], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => nx.kill(signal));
const closed = once(nx, 'close');

const total = { passed: 0, failed: 0 };
for await (const line of createInterface({ input: nx.stdout })) {
  console.log(line);
  const summary = /^\s*Tests\s+(.*)/.exec(stripVTControlCharacters(line))?.[1] ?? '';
  for (const outcome of ['passed', 'failed'] as const) {
    total[outcome] += Number(new RegExp(`(\\d+) ${outcome}`).exec(summary)?.[1] ?? 0);
  }
}
await closed;

if (nx.exitCode !== 0 && total.failed === 0) console.log('Not all tests could be run: see above.');
console.log(`${total.passed} passed, ${total.failed} failed`);
process.exitCode = nx.exitCode ?? 1;
