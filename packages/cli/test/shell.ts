import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

import { onTestFinished } from 'vitest';

const MAIN = join(import.meta.dirname, '../src/main.ts');
const SLUICE = 'sluice() { "$NODE" --conditions=@sluice/source "$MAIN" "$@"; }';

/** A folder with the files of `examples/simulate` and these, in which `run` runs bash with `sluice` and a home of its own. */
export function folderWith(files: Record<string, string | Buffer> = {}) {
  const root = mkdtempSync(join(tmpdir(), 'sluice-shell-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  cpSync(join(import.meta.dirname, '../../../examples/simulate'), root, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  const env = { PATH: process.env.PATH, HOME: root, NODE_DISABLE_COMPILE_CACHE: '1', NODE: process.execPath, MAIN };
  return {
    path: (name: string) => join(root, name),
    read: (name: string) => readFileSync(join(root, name), 'utf8'),
    list: () => readdirSync(root).sort(),
    run: (script: string) => spawnSync('bash', ['-c', `${SLUICE}; ${script}`], { cwd: root, env, encoding: 'utf8' }),
  };
}
