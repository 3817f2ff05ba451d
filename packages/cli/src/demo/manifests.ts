import { GPU } from '../sandbox/nodes.ts';

export const gpuQuota = (flavor: string, gpus: number): object[] => [
  { coveredResources: [GPU], flavors: [{ name: flavor, resources: [{ name: GPU, nominalQuota: gpus }] }] },
];

/** The spec of a Job with `pods` Pods of `gpus` GPUs each. */
export function jobSpec(pods: number, gpus: number, annotations?: object, command?: string[]): object {
  const container = { name: 'main', image: 'example.invalid/train', command, resources: { limits: { [GPU]: gpus } } };
  const template = { metadata: { annotations }, spec: { restartPolicy: 'Never', containers: [container] } };
  return { parallelism: pods, completions: pods, template };
}
