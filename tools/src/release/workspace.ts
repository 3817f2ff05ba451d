import { execFileSync } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';

export const ROOT = join(import.meta.dirname, '../../..');

export interface Manifest {
  name: string;
  version: string;
  private?: boolean;
  workspaces?: string[];
  files?: string[];
  scripts?: Record<string, string>;
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
}

export interface Package extends Manifest {
  /** From the root. */
  folder: string;
}

export const manifestOf = (folder: string): Manifest =>
  JSON.parse(readFileSync(join(ROOT, folder, 'package.json'), 'utf8')) as Manifest;

export function publishedPackages(): Package[] {
  const patterns = manifestOf('.').workspaces!.map((pattern) => `${pattern}/package.json`);
  const folders = globSync(patterns, { cwd: ROOT }).map((file) => dirname(file));
  return folders
    .sort()
    .map((folder) => ({ ...manifestOf(folder), folder }))
    .filter((one) => !one.private);
}

/** Runs a program in the root, and returns what it printed. If it fails, that is shown and this process ends. */
export function run(program: string, ...args: string[]): string {
  const env = { ...process.env, PATH: [join(ROOT, 'node_modules', '.bin'), process.env.PATH].join(delimiter) };
  try {
    return execFileSync(program, args, { env, cwd: ROOT, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 });
  } catch (error) {
    const { stdout = '', message } = error as Error & { stdout?: string };
    console.error(`${stdout}${message}`);
    process.exit(1);
  }
}
