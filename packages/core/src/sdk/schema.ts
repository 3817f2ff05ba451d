import { ObjectMeta, looseObject, type KubeObject } from '@sluice/api';
import { z } from 'zod';

type Loose<Shape extends z.ZodRawShape> = z.infer<z.ZodObject<Shape, z.core.$loose>>;

/** The schema of a job kind, given the fields of its spec and status that an adapter reads. All others are kept. */
export function jobSchema<Spec extends z.ZodRawShape, Status extends z.ZodRawShape>(
  spec: Spec,
  status: Status,
): z.ZodType<KubeObject & { spec: Loose<Spec>; status?: Loose<Status> }> {
  return looseObject({
    apiVersion: z.string(),
    kind: z.string(),
    metadata: ObjectMeta,
    spec: looseObject(spec),
    status: looseObject(status).optional(),
  });
}
