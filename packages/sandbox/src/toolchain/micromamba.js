import { createHash } from 'node:crypto';
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDirectory } from './cache.js';
import { which } from './path.js';
import { SetupError } from './steps.js';

const VERSION = '2.3.3-0';
const RELEASE = `https://github.com/mamba-org/micromamba-releases/releases/download/${VERSION}`;
const DOWNLOAD_TIMEOUT_MS = 300_000;

/** @type {Record<string, string | undefined>} */
const CONDA_PLATFORMS = {
  'linux x64': 'linux-64',
  'linux arm64': 'linux-aarch64',
  'darwin arm64': 'osx-arm64',
  'darwin x64': 'osx-64',
};

/**
 * micromamba from PATH or the cache, or else from its makers' release. The caller holds the cache's lock.
 * @param {NodeJS.ProcessEnv} env `SLUICE_MICROMAMBA_URL` names a mirror of the release.
 * @param {(line: string) => void} report
 * @returns {Promise<string>}
 */
export async function provideMicromamba(env, report) {
  const file = which('micromamba', env) ?? join(cacheDirectory(env), `micromamba-${VERSION}`);
  if (existsSync(file)) return file;

  const platform = CONDA_PLATFORMS[`${process.platform} ${process.arch}`];
  if (!platform) throw new SetupError(`Set-up has no micromamba for ${process.platform} on ${process.arch}.`);
  const url = `${env.SLUICE_MICROMAMBA_URL ?? RELEASE}/micromamba-${platform}`;
  report(`Downloading ${url}`);
  const [published] = (await download(`${url}.sha256`)).toString().trim().split(/\s/);
  const program = await download(url);
  const actual = createHash('sha256').update(program).digest('hex');
  if (actual !== published) {
    throw new SetupError(`${url} was discarded: its SHA-256 checksum is ${actual}, which is not the published one.`);
  }
  writeFileSync(`${file}.partial`, program, { mode: 0o755 });
  renameSync(`${file}.partial`, file);
  return file;
}

/** @type {(url: string) => Promise<Buffer>} */
async function download(url) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    const { message, cause } = /** @type {Error} */ (error);
    throw new SetupError(`${url} could not be downloaded: ${cause instanceof Error ? cause.message : message}`);
  }
}
