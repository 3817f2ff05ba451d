import { Gatekeeper } from '@sluice/kube';
import type { Role } from './metrics/metrics.ts';
import { serveMetrics } from './metrics/server.ts';
import type { Runtime } from './runtime.ts';
import { serveVisibility } from './visibility/server.ts';
import type { Endpoint } from './webhooks/endpoint.ts';
import { addressOf } from './servers/address.ts';

/** Starts the metrics and visibility servers, as far as they are wanted. The cluster must be known by now. */
export async function serveObservability(
  runtime: Runtime,
  endpoint: Endpoint,
  about: { readonly version: string; readonly role: () => Role },
  servers: AsyncDisposableStack,
): Promise<void> {
  const { metrics, featureGates } = runtime.configuration;
  const gatekeeper = new Gatekeeper(runtime);
  const address = addressOf(metrics.bindAddress);
  if (address) {
    const certificates = {
      certificate: await endpoint.certificateOf('metrics'),
      webhookCertificate: endpoint.certificate,
    };
    servers.use(await serveMetrics(runtime, { ...about, ...certificates, address, gatekeeper }));
  }
  if (featureGates.VisibilityOnDemand) {
    servers.use(await serveVisibility(runtime, await endpoint.certificateOf('visibility'), gatekeeper));
  }
}
