import { kinds, type Pod } from '@sluice/api';
import { messageOf, type ClientContext, type Selection } from '@sluice/kube';

export interface ListContext extends Omit<ClientContext, 'random'> {
  readonly signal: AbortSignal;
}

/** Reads Pods from the API server, and keeps those that pass a test. A failure is logged, and gives undefined. */
export async function listPods(
  { client, log, signal }: ListContext,
  selection: Selection,
  keeps: (pod: Pod) => boolean,
): Promise<Pod[] | undefined> {
  try {
    const pages = client.pages<Pod>(kinds.Pod, { ...selection, signal });
    return (await Array.fromAsync(pages, ({ items }) => items.filter(keeps))).flat();
  } catch (error) {
    if (!signal.aborted) log.warn('Cannot list Pods; retrying.', { ...selection, error: messageOf(error) });
    return undefined;
  }
}
