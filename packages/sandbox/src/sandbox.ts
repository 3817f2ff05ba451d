import { isTrue, kinds } from '@sluice/api';
import { Client, connect, definitions as CRD, type Connection, type KubeObject } from '@sluice/kube';
import { writeCredentials } from './control-plane/credentials.ts';
import {
  apiServerFlags,
  controllerManagerFlags,
  etcdFlags,
  schedulerFlags,
  toArguments,
  type Flags,
} from './control-plane/flags.ts';
import { startKubelet } from './nodes/kubelet.ts';
import { nodeManifest, type SimulatedNode } from './nodes/node.ts';
import type { Component } from './processes/component.ts';
import { freePort } from './processes/ports.ts';
import { untilReady, type SandboxError } from './processes/readiness.ts';
import { Supervisor } from './processes/supervisor.ts';
import { providePrograms } from './toolchain/index.js';

const programs = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export type ControlPlaneProgram = (typeof programs)[number];

export interface SandboxOptions {
  /** With false, only etcd and the API server run until `startControllers` is called. */
  controllers?: boolean;
  /** With true, Pods are evicted from a node that has a `NoExecute` taint, is not ready or is deleted. */
  evictions?: boolean;
  /** With false, no kubelet is simulated: the caller reports each Pod's state, and completes its deletion. */
  kubelet?: boolean;
  nodes?: readonly SimulatedNode[];
  /** CustomResourceDefinitions to install. */
  definitions?: readonly KubeObject[];
  /** How long a Job's Pod runs if it does not say. By default it runs until it is ended. */
  defaultJobSeconds?: number;
  /** Flags to add to those of a program, or to replace them. */
  flags?: Partial<Record<ControlPlaneProgram, Flags>>;
  /** Aborts the start. */
  signal?: AbortSignal;
}

/** A Kubernetes control plane on 127.0.0.1. All of it goes when it is stopped, or when this process ends in any way. */
export interface Sandbox extends AsyncDisposable {
  /** Holds its data, credentials and logs. */
  readonly directory: string;
  readonly server: string;
  /** The kubeconfig file of the user `admin`. */
  readonly kubeconfig: string;
  /** That of a second administrator, `manager`, so that a manager's requests can be told from a user's. */
  readonly managerKubeconfig: string;
  readonly client: Client;
  /** The running and stopped programs by name. */
  readonly components: ReadonlyMap<string, Component>;
  /** Runs one more program that ends with the sandbox. */
  launch(name: string, command: readonly string[]): Component;
  /** Creates a CustomResourceDefinition, and waits until its kind is served. */
  define(definition: KubeObject): Promise<void>;
  /**
   * Starts the controllers, kube-scheduler and the simulated kubelet. The garbage collector takes up to 30 seconds to
   * notice a kind that is defined later, so call this once a manager has installed its own.
   */
  startControllers(): void;
  /** Stops a program if it runs, starts it with any added flags, and waits until the API server is ready. */
  restart(program: ControlPlaneProgram, flags?: Flags): Promise<void>;
  /** Resolves if one of the programs that run now ends, other than with the whole sandbox. */
  failure(): Promise<SandboxError>;
  stop(): Promise<void>;
}

export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const { controllers = true, kubelet = true, nodes = [], definitions = [], signal } = options;
  const PATH = await providePrograms(programs);
  // etcd 3.4 refuses to start on any processor but x64 unless it is told to.
  const supervisor = new Supervisor({ ...process.env, PATH, ETCD_UNSUPPORTED_ARCH: process.arch });
  const launch = (program: ControlPlaneProgram, flags: Flags): Component =>
    supervisor.launch(program, [program, ...toArguments({ ...flags, ...options.flags?.[program] })]);

  let connection: Connection | undefined;
  let stopKubelet: (() => void) | undefined;
  async function stop(): Promise<void> {
    stopKubelet?.();
    await connection?.close();
    await supervisor.close();
  }

  try {
    const { directory, components } = supervisor;
    const etcdUrl = `http://127.0.0.1:${await freePort()}`;
    const server = `https://127.0.0.1:${await freePort()}`;
    const etcd = launch('etcd', etcdFlags(directory, etcdUrl, `http://127.0.0.1:${await freePort()}`));
    const credentials = await writeCredentials(directory, server);
    const { kubeconfig, managerKubeconfig } = credentials;
    const apiServer = launch('kube-apiserver', apiServerFlags(server, etcdUrl, credentials));
    connection = await connect({ kubeconfig, userAgent: 'sluice-sandbox' });
    const client = new Client(connection);
    const until = (probe: () => Promise<unknown>): Promise<void> => untilReady([apiServer, etcd], probe, signal);
    const ready = (): Promise<void> => until(() => client.request({ method: 'GET', path: '/readyz', timeoutMs: 5000 }));

    const sandbox: Sandbox = {
      directory,
      server,
      kubeconfig,
      managerKubeconfig,
      client,
      components,
      launch: (name, command) => supervisor.launch(name, command),
      async define(definition) {
        await client.create(CRD, definition);
        await until(() => checkEstablished(client, definition));
      },
      startControllers() {
        launch('kube-controller-manager', controllerManagerFlags(kubeconfig, options.evictions));
        launch('kube-scheduler', schedulerFlags(kubeconfig));
        if (kubelet) stopKubelet = startKubelet(client, options.defaultJobSeconds);
      },
      async restart(program, flags = {}) {
        const component = components.get(program);
        if (!component) throw new Error(`${program} cannot restart, because it was never started.`);
        await component.stop();
        component.start(toArguments(flags));
        await ready();
      },
      failure: () => supervisor.failure(),
      stop,
      [Symbol.asyncDispose]: stop,
    };

    await ready();
    await client.create(kinds.Namespace, { metadata: { name: 'kueue-system' } });
    await Promise.all(definitions.map((definition) => sandbox.define(definition)));
    for (const node of nodes) await client.create(kinds.Node, nodeManifest(node));
    if (controllers) sandbox.startControllers();
    return sandbox;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function checkEstablished(client: Client, { metadata }: KubeObject): Promise<void> {
  type Definition = { status?: { conditions?: { type: string; status: string }[] } };
  const stored = await client.get<Definition>(CRD, metadata);
  if (!isTrue(stored, 'Established')) throw new Error(`${metadata.name} is not established`);
}
