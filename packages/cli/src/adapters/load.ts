import { InputError, firstFew, nearest, type Configuration } from '@sluice/api';
import { typeKey, type Adapter } from '@sluice/core/internal';
import { BUNDLED } from './bundled.ts';
import { findPackage, findThirdParty, importAdapter, type Origin } from './origin.ts';

/** Locates the adapter of an entry of `integrations.frameworks`. `file` is the Configuration that has the entry. */
export function originOf(entry: string, file: string): Origin {
  const from = BUNDLED[entry]?.from;
  const origin = from ? findPackage(from, import.meta.filename) : findThirdParty(entry, file);
  if (origin) return origin;
  const hint = `Did you mean ${nearest(entry, Object.keys(BUNDLED))}?`;
  throw new InputError(`${JSON.stringify(entry)} is neither a bundled integration nor an installed package. ${hint}`);
}

/** The entries of `integrations.frameworks` that do not come with the command. */
export const thirdPartyIn = ({ integrations }: Configuration): string[] =>
  integrations.frameworks.filter((entry) => !Object.hasOwn(BUNDLED, entry));

/** Tells the user which adapters of a Configuration in a data file or a cluster were left out, and how to load them. */
export const notLoaded = (entries: readonly string[], source: string): string =>
  `${source} names third-party adapters that were not loaded: ${firstFew(entries.map((entry) => JSON.stringify(entry)))}. ` +
  'An adapter is code, so it loads only from a Configuration that you name with --config.';

/** This module, from which the manager's query thread imports `loadAdapters`. */
export const ADAPTER_LOADER = import.meta.url;

/** Imports the enabled adapters, and no other. That runs their code, so `file` must be one that the user has named. */
export async function loadAdapters(
  { integrations, featureGates }: Configuration,
  file: string,
  skipped?: ReadonlySet<string>,
): Promise<Adapter[]> {
  const adapters = new Map<string, Adapter>();
  const faults: string[] = [];
  for (const [index, entry] of integrations.frameworks.entries()) {
    if (skipped?.has(entry)) continue;
    try {
      const gate = BUNDLED[entry]?.gate;
      if (gate && !featureGates[gate]) throw new InputError(`"${entry}" needs the feature gate ${gate}`);
      const adapter = await importAdapter(originOf(entry, file));
      const [duplicate] = adapters.entries().find(([, other]) => typeKey(other.kind) === typeKey(adapter.kind)) ?? [];
      if (duplicate) throw new InputError(`${duplicate} handles ${adapter.kind.kind} already`);
      adapters.set(entry, adapter);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.push(`integrations.frameworks[${index}]: ${error.message}`);
    }
  }
  if (faults.length > 0) throw new InputError(faults, file);
  return [...adapters.values()];
}
