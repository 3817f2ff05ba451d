// `npm run -s pack -- DIR` builds and packs every published package, and prints the files.
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from './build.ts';
import { run } from './workspace.ts';

const [given, ...extra] = process.argv.slice(2);
if (!given || given.startsWith('-') || extra.length > 0) {
  console.error('Usage: npm run -s pack -- DIR');
  process.exit(1);
}
const directory = resolve(process.env.INIT_CWD ?? '.', given);
mkdirSync(directory, { recursive: true });
const workspaces = build().map(({ name }) => `--workspace=${name}`);
const printed = run('npm', 'pack', '--json', `--pack-destination=${directory}`, ...workspaces);
for (const { filename } of JSON.parse(printed) as { filename: string }[]) console.log(join(directory, filename));
