import { X509Certificate } from 'node:crypto';
import { promisify } from 'node:util';
import { getHeapStatistics } from 'node:v8';
import { gzip } from 'node:zlib';
import { HttpError, type Gatekeeper } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import type { Address } from '../servers/address.ts';
import { answering, listen } from '../servers/http.ts';
import { secureServer } from '../servers/https.ts';
import type { Endpoint } from '../webhooks/endpoint.ts';
import { gauges, own } from './catalog.ts';
import { Metrics, type Role } from './metrics.ts';
import type { Recorder } from './registry.ts';

interface MetricsOptions {
  readonly address: Address;
  readonly endpoint: Endpoint;
  readonly gatekeeper: Gatekeeper;
  readonly version: string;
  readonly role: () => Role;
  readonly history?: { gauge(set: Recorder): void };
}

const LAG_SAMPLE_MS = 100;
const compress = promisify(gzip);

export async function serveMetrics(runtime: Runtime, options: MetricsOptions): Promise<Disposable> {
  const { endpoint, gatekeeper, role } = options;
  const certificate = await endpoint.certificateOf('metrics');
  const metrics = new Metrics(runtime);
  sampleLag(runtime, metrics.count);
  const listener = answering(async (request, { pathname: path }) => {
    if (path !== '/metrics') throw new HttpError(404, 'The metrics are at /metrics.');
    const user = await gatekeeper.authenticate(request);
    if (!user) throw new HttpError(401, 'A bearer token is needed.');
    await gatekeeper.authorize(user, { path });
    const body = await metrics.scrapeInSlices(role(), (set) => {
      gaugeProcess(set, runtime, options);
      options.history?.gauge(set);
    });
    const headers = { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' };
    if (!request.headers['accept-encoding']?.includes('gzip')) return { headers, body };
    return { headers: { ...headers, 'content-encoding': 'gzip' }, body: await compress(body, { level: 1 }) };
  }, runtime.log);
  const { server } = secureServer(runtime.configuration, certificate, listener);
  return listen(server, options.address, 'metrics.bindAddress', runtime.log);
}

function sampleLag({ clock }: Runtime, count: Recorder): void {
  let last = clock.monotonic();
  const sample = (): void => {
    const now = clock.monotonic();
    count(own.eventLoopLag, {}, Math.max(0, now - last - LAG_SAMPLE_MS) / 1000);
    last = now;
  };
  setInterval(sample, LAG_SAMPLE_MS).unref();
}

function gaugeProcess(set: Recorder, { configuration }: Runtime, { version, role, endpoint }: MetricsOptions): void {
  const platform = `${process.platform}/${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const runtime = { go_version: `node${process.versions.node}`, compiler: 'v8', platform };
  set(gauges.build, { git_version: `v${version}`, git_commit: '', build_date: '', ...runtime });
  const { leaderElect, resourceName } = configuration.leaderElection;
  if (leaderElect) set(own.leading, { name: resourceName }, Number(role() === 'leader'));
  set(own.certificateExpiry, {}, new X509Certificate(endpoint.certificate.current.cert).validToDate.getTime() / 1000);

  const [{ user, system }, heap] = [process.cpuUsage(), getHeapStatistics()];
  set(own.cpu, {}, (user + system) / 1e6);
  set(own.memory, {}, process.memoryUsage.rss());
  set(own.startTime, {}, performance.timeOrigin / 1000);
  set(own.heapUsed, {}, heap.used_heap_size);
  set(own.heapLimit, {}, heap.heap_size_limit);
}
