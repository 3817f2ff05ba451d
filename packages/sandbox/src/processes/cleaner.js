// Usage: node cleaner.js DIRECTORY
// Cleans up after the process that started it, however that one ends: even SIGKILL closes its end of our stdin.
// Each line of input is the whole list of process groups that are running.
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';

// A supervisor that signals a whole tree of processes must not stop the cleaning.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});

let groups = '';
for await (const line of createInterface({ input: process.stdin })) groups = line;

for (const group of groups.match(/\d+/g) ?? []) {
  try {
    process.kill(-Number(group), 'SIGKILL');
  } catch {
    // The group has already ended.
  }
}
const [directory] = process.argv.slice(2);
if (directory) rmSync(directory, { recursive: true, force: true, maxRetries: 10 });
