import { InputError, type Configuration, type ResourceType } from '@sluice/api';
import type { Adapter } from '@sluice/core';

interface Bundled {
  /** Known without importing the adapter, since a job may descend from a kind that is not enabled. */
  readonly type: ResourceType;
  load(): Promise<{ default: Adapter }>;
}

const type = (apiVersion: string, kind: string): ResourceType => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
});

/** The adapters that come with the command, by their name in `integrations.frameworks`. */
const BUNDLED: Readonly<Record<string, Bundled>> = {
  'batch/job': { type: type('batch/v1', 'Job'), load: () => import('@sluice/adapter-batch-job') },
};

export const intermediateKinds: readonly ResourceType[] = [
  ...Object.values(BUNDLED).map((bundled) => bundled.type),
  type('apps/v1', 'ReplicaSet'),
];

/** Imports the enabled adapters, and no other. */
export async function loadAdapters({ integrations }: Configuration, file: string): Promise<Adapter[]> {
  const load = async (name: string, index: number): Promise<Adapter> => {
    if (Object.hasOwn(BUNDLED, name)) return (await BUNDLED[name]!.load()).default;
    const known = Object.keys(BUNDLED).join(', ');
    throw new InputError(`${file}: integrations.frameworks[${index}]: ${JSON.stringify(name)} is not one of ${known}`);
  };
  return Promise.all(integrations.frameworks.map(load));
}
