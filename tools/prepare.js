// npm runs this after each install in the checkout, and when it installs the checkout from git as a package.
// Only then, with npm started elsewhere, is there anything to do: the package must carry a built `sluice`.
import { realpathSync } from 'node:fs';
import { relative } from 'node:path';
import { handOver } from '../packages/sandbox/src/toolchain/index.js';

const isFromGit = relative(process.cwd(), realpathSync(process.env.INIT_CWD ?? '.')).startsWith('..');
if (isFromGit) {
  // The outer npm's settings, such as --global or --omit, are not meant for the build.
  const isOuter = (/** @type {string} */ name) => /^npm_config_(global|prefix|local_prefix|omit|location)$/.test(name);
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOuter(name)));
  handOver('node', ['tools/bootstrap.js', '--node-only', 'node', 'tools/src/release/bundle.ts', 'dist'], { env });
}
