import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { cacheDirectory, withLock } from './cache.js';
import { provideMicromamba } from './micromamba.js';
import { findOnPath } from './path.js';
import { programs } from './programs.js';
import { SetupError, runStep } from './steps.js';

/**
 * @typedef {import('./programs.js').ProgramName} ProgramName
 * @typedef {import('./programs.js').CondaPackage} CondaPackage
 * @typedef {{ env: NodeJS.ProcessEnv, report: (line: string) => void }} Setting
 */

/** Written last, so that a package whose installation was interrupted is installed again. */
const COMPLETE = '.complete';

/**
 * Makes sure that the programs are there: on PATH if their version will do, and else in the cache, from conda-forge.
 * @param {readonly ProgramName[]} names
 * @param {Partial<Setting>} [options] Progress goes to stderr unless `report` is given.
 * @returns {Promise<string>} A value for PATH under which each name runs the right program.
 */
export async function providePrograms(names, { env = process.env, report = console.error } = {}) {
  const found = await Promise.all(names.map((name) => findOnPath(name, env)));
  const absent = names.filter((_, index) => !found[index]);
  const sources = [...new Set(absent.map((name) => programs[name].source))];
  const missing = () => sources.filter((source) => !isInstalled(source, env));

  if (missing().length > 0) {
    try {
      await withLock(join(cacheDirectory(env), 'programs.lock'), report, () => install(missing(), { env, report }));
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      const lacking = absent.filter((name) => !isInstalled(programs[name].source, env));
      throw new SetupError(`${error.message}\n\n${whatToInstall(lacking)}`);
    }
  }
  return [...sources.map((source) => join(prefixOf(source, env), 'bin')), env.PATH].join(delimiter);
}

/** @type {(source: CondaPackage, env: NodeJS.ProcessEnv) => string} */
function prefixOf({ name, version }, env) {
  return join(cacheDirectory(env), `${name}-${version}`);
}

/** @type {(source: CondaPackage, env: NodeJS.ProcessEnv) => boolean} */
function isInstalled(source, env) {
  return existsSync(join(prefixOf(source, env), COMPLETE));
}

/** @type {(sources: CondaPackage[], setting: Setting) => Promise<void>} */
async function install(sources, { env, report }) {
  if (sources.length === 0) return;
  report(`Setting up in ${cacheDirectory(env)}. This happens once.`);
  const micromamba = await provideMicromamba(env, report);
  // micromamba always writes to its home, so it gets one inside the cache. The user's mirrors and proxies still apply.
  const home = join(cacheDirectory(env), 'mamba');
  const ownEnv = {
    CONDARC: inHome('.condarc'),
    MAMBARC: inHome('.mambarc'),
    ...env,
    HOME: home,
    XDG_CACHE_HOME: home,
    MAMBA_ROOT_PREFIX: home,
  };
  for (const [index, source] of sources.entries()) {
    report(`[${index + 1}/${sources.length}] Installing ${source.name} ${source.version} from conda-forge`);
    const prefix = prefixOf(source, env);
    rmSync(prefix, { recursive: true, force: true });
    const wanted = ['--override-channels', '--channel', 'conda-forge', `${source.name}=${source.version}`];
    await runStep(micromamba, ['create', '--yes', '--prefix', prefix, ...wanted], { env: ownEnv, report });
    writeFileSync(join(prefix, COMPLETE), '');
  }
}

/** @type {(name: string) => string | undefined} */
function inHome(name) {
  return [join(homedir(), name)].find(existsSync);
}

/** @type {(names: ProgramName[]) => string} */
function whatToInstall(names) {
  return [
    'Install micromamba and let it reach conda-forge, or put these programs on PATH, and then run the command again:',
    ...names.map((name) => `  ${name} ${programs[name].source.version}`),
  ].join('\n');
}
