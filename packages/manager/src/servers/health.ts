import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Configuration } from '@sluice/api';
import { addressOf, listening } from './address.ts';

/** Serves the kubelet's two probes. */
export async function serveHealth(
  { health }: Configuration,
  { isLive, isReady }: Record<'isLive' | 'isReady', () => boolean>,
): Promise<Server | undefined> {
  const address = addressOf(health.healthProbeBindAddress);
  if (!address) return undefined;
  const pathOf = (name: string): string => `/${name.replace(/^\//, '')}`;
  const probes = new Map([
    [pathOf(health.livenessEndpointName), isLive],
    [pathOf(health.readinessEndpointName), isReady],
  ]);
  const server = createServer((request, response) => {
    const passes = probes.get(request.url?.split('?')[0] ?? '')?.();
    if (passes === undefined) response.writeHead(404).end('not found\n');
    else response.writeHead(passes ? 200 : 503).end(passes ? 'ok\n' : 'not ok\n');
  });
  await listening('health.healthProbeBindAddress', once(server.listen(address.port, address.host), 'listening'));
  return server;
}
