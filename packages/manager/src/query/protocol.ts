// What the manager and its query thread send each other. Objects go as JSON, which is cheaper than a structured clone.
import type { Configuration } from '@sluice/api';
import type { Selection } from '@sluice/kube';
import type { HistoryResource, Topic } from './api.ts';

/** A module, by its URL, that exports `loadAdapters(configuration, argument): Promise<Adapter[]>`. */
export interface AdapterLoader {
  readonly module: string;
  readonly argument: string;
}

export interface ThreadData {
  readonly configuration: Configuration;
  readonly adapterLoader: AdapterLoader | undefined;
}

export interface Update {
  readonly changed: readonly string[];
  readonly gone: readonly string[];
}

export interface Question extends Topic {
  readonly resource: Exclude<Topic['resource'], HistoryResource>;
  /** As the caller sent it. */
  readonly body: string;
  /** The caller's name. */
  readonly user?: string;
  /** Whether the caller may list the Workloads of all namespaces, and the ClusterQueues. */
  readonly readsAllWorkloads: boolean;
  readonly readsQueues: boolean;
  /** The lists that an earlier reply asked for. */
  readonly pods?: readonly string[];
}

export type Reply =
  | { readonly body: string }
  | { readonly status: number; readonly message: string }
  /** The manager keeps too little of Pods, so the question is to be asked again with these. */
  | { readonly needsPods: Selection }
  | { readonly fault: Error };
