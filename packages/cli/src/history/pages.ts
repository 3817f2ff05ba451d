import { once } from 'node:events';
import { InputError } from '@sluice/api/errors';
import { gapsText, type Page } from '@sluice/history';
import { hasStatus } from '@sluice/kube';
import type { UserFlags } from '../arguments/connection.ts';
import type { Cluster } from '../cluster/open.ts';
import { answerTo } from '../cluster/query.ts';
import { chosenUser } from '../cluster/users.ts';
import { sanitizeLines, warn } from '../terminal/text.ts';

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

/** `specOf` gives the question for each page in turn, or nothing to stop. The last is followed by a warning of any gaps. */
export async function* pagesOf<Answer extends Page>(
  { client, namespace }: Cluster,
  resource: 'histories' | 'usages',
  specOf: () => object | undefined,
): AsyncIterable<Answer> {
  let warning: string | undefined;
  for (let page: Answer | undefined, spec = specOf(); spec && (!page || page.continue !== undefined); spec = specOf()) {
    page = await answerTo<Answer>(client, { resource, namespace, spec: { ...spec, continue: page?.continue } }).catch(
      (error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
        throw new InputError(
          'the cluster does not serve the history. It needs a Sluice with --history and the gate VisibilityOnDemand',
        );
      },
    );
    warning ??= gapsText(page.gaps);
    yield page;
  }
  if (warning) warn(warning);
}

/** Waits for a slow reader, so that a long output is never all in memory. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

/**
 * Prints `{ "FIELD": [...] }` with an item on each line, and `gaps` if there are any. After an error it is left
 * unfinished, so that no program takes it for all.
 */
export async function printJsonList<Field extends string>(
  field: Field,
  pages: AsyncIterable<Page & Record<NoInfer<Field>, readonly object[]>>,
): Promise<void> {
  const start = `{ "${field}": [`;
  let [isFirst, rest] = [true, ''];
  for await (const page of pages) {
    if (page.gaps) rest = `, "gaps": ${JSON.stringify(page.gaps)}`;
    if (page[field].length === 0) continue;
    const lines = page[field].map((item) => `  ${JSON.stringify(item)}`);
    await print(`${isFirst ? start : ','}\n${sanitizeLines(lines.join(',\n'))}`);
    isFirst = false;
  }
  await print(`${isFirst ? start : '\n'}]${rest} }\n`);
}
