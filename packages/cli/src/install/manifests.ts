import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import {
  InputError,
  customResourceDefinitions,
  needsAlphaKinds,
  defined,
  isDnsLabel,
  parseDocuments,
  type Configuration,
  type KubeObject,
} from '@sluice/api';
import { setIn, type Adapter } from '@sluice/core';
import { namesOf, rolesAndWebhooks } from '@sluice/manager';
import { intermediateKinds } from '../adapters/bundled.ts';
import { CONFIGURATION_KEY } from '../files/configuration.ts';
import { PLACEHOLDERS } from './placeholders.ts';

export interface InstallOptions {
  readonly configuration: Configuration;
  /** The Configuration as the user wrote it. */
  readonly text: string;
  readonly adapters: readonly Adapter[];
  readonly image?: string;
}

/** What `npm run generate` took from the chart. */
export const fromChart = (file: 'configuration.yaml' | 'manager.yaml'): string =>
  readFileSync(new URL(`../../manifests/${file}`, import.meta.url), 'utf8');

/** The settings that appear in the chart's own objects, in a fixed order and escaped for use inside a JSON string. */
function substitutions(settings: Configuration | typeof PLACEHOLDERS): string[] {
  const { namespace, internalCertManagement, webhook, visibilityServer, metrics, health } = settings;
  const portOf = (address: string, otherwise: number): number => Number(address.split(':').at(-1)) || otherwise;
  return [
    namespace,
    internalCertManagement.webhookSecretName,
    internalCertManagement.webhookServiceName,
    webhook.port,
    visibilityServer.bindPort,
    portOf(metrics.bindAddress, 8443),
    portOf(health.healthProbeBindAddress, 8081),
    health.livenessEndpointName.replace(/^\//, ''),
    health.readinessEndpointName.replace(/^\//, ''),
  ].map((value) => JSON.stringify(String(value)).slice(1, -1));
}

const isForAggregatedApis = ({ kind, metadata }: KubeObject): boolean =>
  kind === 'APIService' || metadata.name.includes('visibility');

const CONTAINER = ['spec', 'template', 'spec', 'containers', 0];

/** Without a Lease, the old Pod is stopped at once, and before the new one is made. */
function onePodAtATime(deployment: KubeObject): KubeObject {
  const strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };
  return setIn(setIn(deployment, ['spec', 'strategy'], strategy), [...CONTAINER, 'lifecycle'], undefined);
}

/** As in the chart, the metrics Service has a shorter suffix where Kueue's would make its name too long. */
function withValidName(service: KubeObject): KubeObject {
  const { name } = service.metadata;
  if (isDnsLabel(name)) return service;
  const shorter = name.replace(/controller-manager-(?=metrics-service$)/, '');
  if (isDnsLabel(shorter)) return setIn(service, ['metadata', 'name'], shorter);
  throw new InputError(
    `internalCertManagement.webhookServiceName: is too long, since it makes a Service named ${name}`,
  );
}

/** The Deployment and what goes with it, as the chart renders them by default. */
function managerObjects({ configuration, text, image }: InstallOptions): KubeObject[] {
  const values = substitutions(configuration);
  const real = new Map(substitutions(PLACEHOLDERS).map((placeholder, index) => [placeholder, values[index]]));
  real.set('placeholder-prefix', namesOf(configuration).prefix).set('placeholder-digest', hash('sha256', text));
  const objects = parseDocuments(fromChart('manager.yaml'), 'manager.yaml') as KubeObject[];
  const json = JSON.stringify(
    objects.filter((object) => configuration.featureGates.VisibilityOnDemand || !isForAggregatedApis(object)),
  );
  const filled = json.replaceAll(new RegExp([...real.keys()].join('|'), 'g'), (placeholder) =>
    defined(real.get(placeholder), 'A placeholder has no value'),
  );

  return (JSON.parse(filled) as KubeObject[]).map((object) => {
    if (object.kind === 'ConfigMap') return setIn(object, ['data', CONFIGURATION_KEY], text);
    if (object.kind === 'Service') return withValidName(object);
    if (object.kind !== 'Deployment') return object;
    const deployment = configuration.leaderElection.leaderElect ? object : onePodAtATime(object);
    return image ? setIn(deployment, [...CONTAINER, 'image'], image) : deployment;
  });
}

/** A whole installation, in an order in which it can be applied. */
export function manifests(options: InstallOptions): KubeObject[] {
  const { configuration, adapters } = options;
  if (!configuration.internalCertManagement.enable) {
    throw new InputError("internalCertManagement.enable: for cert-manager, use the chart's value enableCertManager");
  }
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: configuration.namespace } },
    ...customResourceDefinitions({ alpha: needsAlphaKinds(configuration.featureGates) }),
    ...managerObjects(options),
    ...rolesAndWebhooks({ configuration, adapters, intermediateKinds }),
  ];
}
