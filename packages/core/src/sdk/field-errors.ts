import { errorIf, Keys, type FieldError, type KubeObject } from '@sluice/api';
import { prebuiltNameOf } from './naming.ts';

export const labelPath = (key: string): string => `metadata.labels[${key}]`;
export const annotationPath = (key: string): string => `metadata.annotations[${key}]`;

export const prebuiltPath = ({ metadata }: KubeObject): string =>
  (metadata.annotations?.[Keys.prebuiltWorkloadName] === undefined ? labelPath : annotationPath)(
    Keys.prebuiltWorkloadName,
  );

/** For kinds that cannot run under a Workload that someone else has made. */
export const forbidPrebuilt = (job: KubeObject): FieldError[] =>
  errorIf(prebuiltNameOf(job) !== undefined, prebuiltPath(job), `is not supported for a ${job.kind}`);
