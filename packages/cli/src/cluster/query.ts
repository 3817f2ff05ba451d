import { ApiError, type Client } from '@sluice/kube';
import { warn } from '../terminal/text.ts';

export interface Question {
  readonly resource: 'explanations' | 'plans' | 'queuestatuses' | 'shares' | 'histories' | 'historystatuses' | 'usages';
  readonly namespace: string;
  readonly spec: object;
}

const warnOfFailure = (message: string): void =>
  warn(`The manager's query API did not answer, so this is worked out from what you may read: ${message}`);

/** The manager's answer, for a question that only it can answer. */
export async function answerTo<Answer>(client: Client, { resource, namespace, spec }: Question): Promise<Answer> {
  const path = `/apis/query.sluice.dev/v1alpha1/namespaces/${encodeURIComponent(namespace)}/${resource}`;
  return (await client.request<{ status: Answer }>({ method: 'POST', path, body: { spec } })).status;
}

/** The manager's answer. There is none if its query API is off, is down, or is not for this user. */
export async function ask<Answer>(
  client: Client,
  question: Question,
  onFailure = warnOfFailure,
): Promise<Answer | undefined> {
  try {
    return await answerTo<Answer>(client, question);
  } catch (error) {
    if (!(error instanceof ApiError && (error.status >= 500 || [403, 404, 413].includes(error.status)))) throw error;
    if (error.status > 404) onFailure(error.message);
    return undefined;
  }
}
