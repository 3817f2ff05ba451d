// Finds and imports an adapter, bundled or not.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { findPackageJSON, registerHooks } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { defined, InputError } from '@sluice/api';
import type { Adapter } from '@sluice/core';
import satisfies from 'semver/functions/satisfies.js';

export interface Manifest {
  readonly name?: string;
  readonly version?: string;
  readonly peerDependencies?: Readonly<Record<string, string>>;
}

export interface Origin {
  /** A package name or a file's URL. */
  readonly specifier: string;
  /** The file from which the specifier resolves. */
  readonly base: string;
  readonly manifest: Manifest;
}

/** The manager supplies these to every adapter, so that one copy of each is loaded wherever the adapter is installed. */
const SUPPLIED = ['@sluice/core', '@sluice/api'];
const PATH = /^\.{0,2}\//;
const PACKAGE_NAME = /^(@[\w.-]+\/)?\w[\w.-]*$/;

function manifestIn(file: string): Manifest {
  try {
    return JSON.parse(readFileSync(file, 'utf8')) as Manifest;
  } catch (error) {
    throw new InputError(`${file}: ${(error as Error).message}`);
  }
}

export function findPackage(specifier: string, base: string): Origin | undefined {
  let file: string | undefined;
  try {
    file = findPackageJSON(specifier, base);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw error;
  }
  return file ? { specifier, base, manifest: manifestIn(file) } : undefined;
}

function atPath(path: string): Origin {
  if (!existsSync(path)) throw new InputError(`there is nothing at ${path}`);
  if (statSync(path).isDirectory()) {
    const base = join(path, 'package.json');
    const manifest = manifestIn(base);
    return { specifier: manifest.name ?? '', base, manifest };
  }
  const specifier = pathToFileURL(path).href;
  const file = findPackageJSON(specifier);
  return { specifier, base: path, manifest: file?.endsWith('package.json') ? manifestIn(file) : {} };
}

/** Whether the entry has the form of a path or of a package's name. */
export const mayNameCode = (entry: string): boolean => PATH.test(entry) || PACKAGE_NAME.test(entry);

/** Looks beside the Configuration file, then in the working folder, and for a package also beside the command. */
export function findThirdParty(entry: string, file: string): Origin | undefined {
  const configuration = resolve(file || 'unnamed');
  if (PATH.test(entry)) {
    const beside = resolve(dirname(configuration), entry);
    return atPath([beside, resolve(entry)].find(existsSync) ?? beside);
  }
  if (!PACKAGE_NAME.test(entry)) return undefined;
  const bases = [configuration, resolve('package.json'), import.meta.filename];
  return bases.map((base) => findPackage(entry, base)).find((origin) => origin !== undefined);
}

function refuseIncompatible({ specifier, manifest }: Origin): void {
  const adapter = `${manifest.name ?? specifier} ${manifest.version ?? ''}`.trim();
  const faults = SUPPLIED.flatMap((name) => {
    const range = manifest.peerDependencies?.[name];
    const { version = '' } = defined(findPackage(name, import.meta.filename), `${name} is not installed`).manifest;
    if (range === undefined || satisfies(version, range, { includePrerelease: true })) return [];
    const remedy = `If it works with that, set "${name}": "^${version}" under peerDependencies in its package.json`;
    return [`${adapter} was built for ${name} ${range}, but this is ${name} ${version}. ${remedy}`];
  });
  if (faults.length > 0) throw new InputError(faults.join('. '));
}

function isAdapter(value: unknown): value is Adapter {
  const { name, kind, units } = (value ?? {}) as Partial<Adapter>;
  return typeof name === 'string' && typeof kind?.plural === 'string' && typeof units === 'function';
}

export async function importAdapter(origin: Origin): Promise<Adapter> {
  refuseIncompatible(origin);
  const parents = new Map([
    ...SUPPLIED.map((name) => [name, import.meta.url] as const),
    [origin.specifier, pathToFileURL(origin.base).href],
  ]);
  const hooks = registerHooks({
    resolve: (specifier, context, next) =>
      next(specifier, { ...context, parentURL: parents.get(specifier) ?? context.parentURL }),
  });
  const exported = await (import(origin.specifier) as Promise<{ default?: unknown }>)
    .catch((error: unknown) => {
      throw new InputError(`cannot import ${origin.specifier}: ${(error as Error).message}`);
    })
    .finally(() => hooks.deregister());
  if (isAdapter(exported.default)) return exported.default;
  throw new InputError(`the default export of ${origin.specifier} is not an adapter`);
}
