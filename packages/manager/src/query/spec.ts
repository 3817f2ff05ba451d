import { describeFieldError, fieldErrorsOf } from '@sluice/api';
import { HttpError } from '@sluice/kube';
import { z } from 'zod';

/** The `spec` of a question, from the body that its caller sent. */
export function specOf<Spec extends z.ZodType>({ body }: { readonly body: string }, spec: Spec): z.output<Spec> {
  let sent: unknown;
  try {
    sent = JSON.parse(body);
  } catch {
    throw new HttpError(400, 'The question is not valid JSON.');
  }
  const { data, error } = z.object({ spec }).safeParse(sent);
  if (error) throw new HttpError(400, fieldErrorsOf(error).slice(0, 5).map(describeFieldError).join('; '));
  return (data as { spec: z.output<Spec> }).spec;
}
