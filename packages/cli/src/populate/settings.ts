import { isDnsSubdomain } from '@sluice/api';
import { z } from 'zod';

const Requirement = z
  .strictObject({
    key: z.string(),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(z.string()).optional(),
  })
  .refine(({ operator, values = [] }) => operator.endsWith('In') === values.length > 0, {
    path: ['values'],
    message: 'must have entries with In and NotIn, and only then',
  });

/** A misspelt field would select every namespace, so none is let through. */
const Selector = z.strictObject({
  matchLabels: z.record(z.string(), z.string()).optional(),
  matchExpressions: z.array(Requirement).optional(),
});

/** The configuration file of kueue-populator. */
export const PopulatorSettings = z
  .strictObject({
    localQueueName: z
      .string()
      .refine((name) => name === '' || isDnsSubdomain(name), 'must be lower-case letters, digits, "-" and "."')
      .optional(),
    localQueueNameMode: z.enum(['Static', 'AsClusterQueue']).default('Static'),
    managedJobsNamespaceSelector: Selector.default({
      matchExpressions: [
        { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['kube-system', 'kueue-system'] },
      ],
    }),
  })
  .refine(({ localQueueName, localQueueNameMode }) => !localQueueName || localQueueNameMode === 'Static', {
    path: ['localQueueName'],
    message: 'cannot be set when localQueueNameMode is AsClusterQueue',
  })
  .prefault({});
export type PopulatorSettings = z.infer<typeof PopulatorSettings>;

/** For the chart, which checks its values against this. */
export const populatorSchema = (): object => z.toJSONSchema(PopulatorSettings, { io: 'input' });
