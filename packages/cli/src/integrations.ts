import { InputError, type Configuration } from '@sluice/api';
import { typeKey, type Adapter } from '@sluice/core';
import { BUNDLED } from './adapters/bundled.ts';
import { nearest } from './adapters/nearest.ts';
import { findPackage, findThirdParty, importAdapter, type Origin } from './adapters/origin.ts';

export { BUNDLED, intermediateKinds } from './adapters/bundled.ts';

/** Where the adapter of an entry of `integrations.frameworks` is. `file` is the Configuration that names it. */
export function originOf(entry: string, file: string): Origin {
  const origin = Object.hasOwn(BUNDLED, entry)
    ? findPackage(BUNDLED[entry]!.from, import.meta.filename)
    : findThirdParty(entry, file);
  if (origin) return origin;
  const hint = `Did you mean ${nearest(entry, Object.keys(BUNDLED))}?`;
  throw new InputError(`${JSON.stringify(entry)} is neither a bundled integration nor an installed package. ${hint}`);
}

/** Imports the enabled adapters, and no other. */
export async function loadAdapters({ integrations, featureGates }: Configuration, file: string): Promise<Adapter[]> {
  const adapters = new Map<string, Adapter>();
  const faults: string[] = [];
  for (const [index, entry] of integrations.frameworks.entries()) {
    try {
      const gate = BUNDLED[entry]?.gate;
      if (gate && !featureGates[gate]) throw new InputError(`"${entry}" needs the feature gate ${gate}`);
      const adapter = await importAdapter(originOf(entry, file));
      const [rival] = adapters.entries().find(([, other]) => typeKey(other.kind) === typeKey(adapter.kind)) ?? [];
      if (rival) throw new InputError(`${rival} handles ${adapter.kind.kind} already`);
      adapters.set(entry, adapter);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.push(`${file}: integrations.frameworks[${index}]: ${error.message}`);
    }
  }
  if (faults.length > 0) throw new InputError(faults.join('\n'));
  return [...adapters.values()];
}
