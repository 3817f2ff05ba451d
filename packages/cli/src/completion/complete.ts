import type { Command } from 'commander';
import { sanitize } from '../terminal/text.ts';
import { candidatesFor, type Candidates, type Word } from './candidates.ts';

/** Prints a candidate a line, and then `:0` if the shell should offer files, or else `:4`. kubectl reads this form too. */
export async function complete(program: Command, words: string[]): Promise<void> {
  const candidates = candidatesFor(program, words);
  for (const { word, description } of await wordsOf(candidates).catch(() => [])) {
    if (word.startsWith(words.at(-1) ?? ''))
      console.log([word, description].flatMap((text) => (text ? sanitize(text) : [])).join('\t'));
  }
  console.log(candidates.kind === 'files' ? ':0' : ':4');
}

async function wordsOf(candidates: Candidates): Promise<Word[]> {
  if (candidates.kind !== 'names') return candidates.kind === 'words' ? candidates.words : [];
  const { type, prefix, flags } = candidates;
  const [{ kinds }, { pathOf }, { openCluster }] = await Promise.all([
    import('@sluice/api'),
    import('@sluice/kube'),
    import('../cluster/open.ts'),
  ]);
  const { kubeconfig, context, namespace } = flags;
  await using cluster = await openCluster({ kubeconfig, context, namespace, requestTimeout: '2s' });
  const { items } = await cluster.client.request<{ items: { metadata: { name: string } }[] }>({
    method: 'GET',
    path: pathOf(kinds[type], { namespace: cluster.namespace }),
    query: { limit: 5000 },
    accept: 'application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io',
  });
  return items.map(({ metadata }) => ({ word: prefix + metadata.name }));
}
