import {
  InputError,
  customResourceDefinitions,
  needsAlphaKinds,
  defined,
  isTrue,
  kinds,
  type KubeObject,
  type ResourceType,
} from '@sluice/api';
import { sameJson, typeKey, withLabels } from '@sluice/core/internal';
import { definitions as CRD, retry } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import { FIELD_MANAGER } from '../reconcile/writes.ts';
import { API_SERVICE, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, MUTATING, SERVICE, VALIDATING } from '../resource-types.ts';
import { userRoles } from './user-roles.ts';

const TYPES = new Map(
  [CRD, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, MUTATING, VALIDATING, SERVICE, API_SERVICE].map((type) => [
    typeKey(type),
    type,
  ]),
);
/** An apply would leave parts of an installation that is taken over in place: its webhooks, or its authority. */
const REPLACED = [MUTATING, VALIDATING, API_SERVICE];

const INSTALLED_BY = 'sluice.dev/installed-by';

/** Any of these shows that some Kueue or Sluice is installed. */
const SIGNS: readonly [ResourceType, string][] = [
  [CRD, 'workloads.kueue.x-k8s.io'],
  [CRD, 'clusterqueues.kueue.x-k8s.io'],
  [MUTATING, 'kueue-mutating-webhook-configuration'],
  [VALIDATING, 'kueue-validating-webhook-configuration'],
];

/** A run from a laptop with the wrong context must not point a real installation's webhooks at that laptop. */
export async function refuseForeignInstallation({ client }: Runtime): Promise<void> {
  const stored = await Promise.all(SIGNS.map(([type, name]) => client.get(type, { name })));
  const foreign = stored.find((object) => object && object.metadata.labels?.[INSTALLED_BY] !== 'local');
  if (!foreign) return;
  throw new InputError(
    `This cluster has an installation that "sluice run --local" did not make (${foreign.kind} ${foreign.metadata.name}). ` +
      'Nothing was written. To replace its CRDs and point its webhooks at this machine, add --take-over.',
  );
}

/** Installs objects that are marked as a local run's own. */
export async function installLocally({ client }: Runtime, objects: readonly KubeObject[]): Promise<void> {
  const install = async (object: KubeObject): Promise<void> => {
    const type = defined(TYPES.get(typeKey(object)), 'a local run installs a kind that it does not know');
    const marked = withLabels(object, { [INSTALLED_BY]: 'local' });
    const stored = REPLACED.includes(type) ? await client.get(type, object.metadata) : undefined;
    const options = { fieldManager: FIELD_MANAGER };
    const { resourceVersion } = stored?.metadata ?? {};
    if (stored) await client.replace(type, { ...marked, metadata: { ...marked.metadata, resourceVersion } }, options);
    else await client.apply(type, marked, options);
  };
  await Promise.all(objects.map(install));
}

type Definition = KubeObject & { spec: object; status?: { conditions?: { type: string; status: string }[] } };

/** Applying a CRD costs the API server far more than reading it, even if nothing changes. */
async function installDefinition(runtime: Runtime, wanted: Definition): Promise<void> {
  const read = (): Promise<Definition | undefined> => runtime.client.get<Definition>(CRD, wanted.metadata);
  const stored = await read();
  const isOurs = stored?.metadata.labels?.[INSTALLED_BY] === 'local';
  const isCurrent = isOurs && sameJson(stored.spec, { ...wanted.spec, conversion: { strategy: 'None' } });
  if (!isCurrent) await installLocally(runtime, [wanted]);
  if (!isTrue(stored, 'Established')) await retry(runtime, 50, async () => isTrue(await read(), 'Established'));
}

/** Installs what a chart would, but for the manager itself and its webhooks, and waits until the kinds are served. */
export async function installApis(runtime: Runtime): Promise<void> {
  const { client, configuration, adapters } = runtime;
  const definitions = customResourceDefinitions({ alpha: needsAlphaKinds(configuration.featureGates) });
  await Promise.all([
    ...definitions.map((definition) => installDefinition(runtime, definition)),
    installLocally(runtime, userRoles(adapters, configuration)),
    client.apply(kinds.Namespace, { metadata: { name: configuration.namespace } }, { fieldManager: FIELD_MANAGER }),
  ]);
}
