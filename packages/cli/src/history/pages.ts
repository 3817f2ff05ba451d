import { once } from 'node:events';
import { InputError } from '@sluice/api/errors';
import { hasStatus } from '@sluice/kube';
import type { UserFlags } from '../arguments/connection.ts';
import type { Cluster } from '../cluster/open.ts';
import { answerTo } from '../cluster/query.ts';
import { chosenUser } from '../cluster/users.ts';
import { sanitizeLines } from '../terminal/text.ts';

export interface FilterFlags extends UserFlags {
  allNamespaces?: boolean;
  queue?: string;
  since?: string;
  until?: string;
  output?: 'json' | 'csv';
}

export async function filterOf({ client }: Cluster, flags: FilterFlags): Promise<object> {
  const { allNamespaces, queue, since, until } = flags;
  if (since && until && since >= until) throw new InputError(`--since, ${since}, must be before --until, ${until}`);
  return { allNamespaces, user: await chosenUser(client, flags), queue, since, until };
}

/** `specOf` gives the question for each page in turn, or nothing to stop. */
export async function* pagesOf<Page extends { readonly continue?: string }>(
  { client, namespace }: Cluster,
  resource: 'histories' | 'usages',
  specOf: () => object | undefined,
): AsyncIterable<Page> {
  for (let page: Page | undefined, spec = specOf(); spec && (!page || page.continue !== undefined); spec = specOf()) {
    page = await answerTo<Page>(client, { resource, namespace, spec: { ...spec, continue: page?.continue } }).catch(
      (error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
        throw new InputError(
          'the cluster does not serve the history. It needs a Sluice with --history and the gate VisibilityOnDemand',
        );
      },
    );
    yield page;
  }
}

/** Waits for a slow reader, so that a long output is never all in memory. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

/** Prints `{ "FIELD": [...] }` with an item on each line. After an error it is left unfinished, so that no program takes it for all. */
export async function printJsonList(field: string, pages: AsyncIterable<readonly object[]>): Promise<void> {
  const start = `{ "${field}": [\n`;
  let isFirst = true;
  for await (const items of pages) {
    if (items.length === 0) continue;
    await print(
      (isFirst ? start : ',\n') + sanitizeLines(items.map((item) => `  ${JSON.stringify(item)}`).join(',\n')),
    );
    isFirst = false;
  }
  await print(isFirst ? `{ "${field}": [] }\n` : '\n] }\n');
}
