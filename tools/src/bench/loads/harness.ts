// A fresh control plane with one manager, and the means to load and measure it. No controller runs, and no Pod.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Informer, silentLog, systemClock, type Client, type KubeObject, type ResourceType } from '@sluice/kube';
import { freePort, startSandbox, type Component, type Manager, type Sandbox } from '@sluice/sandbox';
import type { ManagerUnderTest } from './managers.ts';
import { job, type Manifest } from './manifests.ts';

export type Figures = Record<string, number>;

const WIDTH = 16;
const PROBE_MS = 500;

export async function inParallel<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const rest = items.values();
  const worker = async (): Promise<void> => {
    for (const item of rest) await work(item);
  };
  await Promise.all(Array.from({ length: WIDTH }, worker));
}

/** From /proc, so on Linux only. */
function usageOf({ pid }: Component): { cpuMs: number; peakMiB: number } {
  if (!pid) return { cpuMs: 0, peakMiB: 0 };
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ');
  const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1];
  return { cpuMs: (Number(stat[11]) + Number(stat[12])) * 10, peakMiB: Number(peak) / 1024 };
}

export class Harness implements AsyncDisposable {
  readonly sandbox: Sandbox;
  readonly manager: Manager;
  readonly client: Client;
  readonly etcdUrl: string;
  /** The writes that the load has made itself, which are not the manager's. */
  ownWrites = 0;
  readonly #informers: Informer[] = [];

  static async start(underTest: ManagerUnderTest): Promise<Harness> {
    const etcdUrl = `http://127.0.0.1:${await freePort()}`;
    const etcd = { 'listen-client-urls': etcdUrl, 'advertise-client-urls': etcdUrl };
    const flags = { etcd, 'kube-apiserver': { 'etcd-servers': etcdUrl } };
    const sandbox = await startSandbox({ controllers: false, flags });
    return new Harness(sandbox, await underTest(sandbox), etcdUrl);
  }

  constructor(sandbox: Sandbox, manager: Manager, etcdUrl: string) {
    this.sandbox = sandbox;
    this.manager = manager;
    this.client = sandbox.client;
    this.etcdUrl = etcdUrl;
  }

  get usage(): { cpuMs: number; peakMiB: number } {
    return usageOf(this.manager.process);
  }

  create(...manifests: (Manifest | Manifest[])[]): Promise<void> {
    return inParallel(manifests.flat(), ({ type, object }) => (this.ownWrites++, this.client.create(type, object)));
  }

  async patch({ type, object }: Manifest, patch: object, subresource?: string): Promise<void> {
    this.ownWrites++;
    await this.client.patch(type, object.metadata, patch, { subresource });
  }

  /** Watches a kind. The result waits until so many of its objects have passed the test. */
  async counter<T>(type: ResourceType, test: (object: T) => boolean): Promise<(count: number) => Promise<void>> {
    const passed = new Set<string>();
    let wake: (() => void) | undefined;
    const onChange = (object: KubeObject): void => {
      if (test(object as T)) passed.add(object.metadata.name);
      wake?.();
    };
    const tools = { client: this.client, clock: systemClock, random: Math.random, log: silentLog };
    const informer = new Informer({ ...tools, type, onChange, onDelete() {} });
    this.#informers.push(informer);
    informer.start();
    await informer.synced;
    return (count) =>
      new Promise((resolve) => {
        wake = (): void => (passed.size >= count ? resolve() : undefined);
        wake();
      });
  }

  /** Waits until everything has been nearly idle for two seconds, for ten minutes at most. */
  async quiet(): Promise<void> {
    const cpuMs = (): number => this.sandbox.components.values().reduce((sum, one) => sum + usageOf(one).cpuMs, 0);
    for (let tries = 0, before = -Infinity; tries < 300 && cpuMs() - before > 300; tries++) {
      before = cpuMs();
      await sleep(2000);
    }
  }

  /** Times `work`. CPU and writes also count what the manager goes on doing afterwards, such as writing Events. */
  async measure(count: number, work: () => Promise<Figures | void>): Promise<Figures> {
    await this.quiet();
    const [writes, { cpuMs }, start] = [await this.#managerWrites(), this.usage, performance.now()];
    // Some loads call no webhook of their own.
    const { type, object } = job('probe', 'q0');
    const probe = setInterval(() => void this.client.create(type, object, { dryRun: true }).catch(() => {}), PROBE_MS);
    const figures = await work().finally(() => clearInterval(probe));
    const seconds = (performance.now() - start) / 1000;
    await this.quiet();
    const calls = 'apiserver_admission_webhook_admission_duration_seconds_bucket';
    return {
      'a second': count / seconds,
      ...figures,
      'CPU ms for each': (this.usage.cpuMs - cpuMs) / count,
      'writes for each': ((await this.#managerWrites()) - writes) / count,
      'peak MiB': this.usage.peakMiB,
      '% of webhook calls in 100 ms': (100 * (await this.#sum(calls, /le="0.1"/))) / (await this.#sum(calls, /\+Inf/)),
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const informer of this.#informers) informer.stop();
    await this.sandbox.stop();
  }

  async #managerWrites(): Promise<number> {
    const writes = /dry_run="".*,resource="(?!leases|\w+reviews).*verb="(POST|PUT|PATCH|APPLY|DELETE)"/;
    return (await this.#sum('apiserver_request_total', writes)) - this.ownWrites;
  }

  async #sum(series: string, labels: RegExp): Promise<number> {
    const text = await this.client.request<string>({ method: 'GET', path: '/metrics' });
    const lines = text.split('\n').filter((line) => line.startsWith(`${series}{`) && labels.test(line));
    return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }
}
