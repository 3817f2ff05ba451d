// Kueue keeps few fields of a wrapped container in a Workload, with their defaults, and restarts a job that has others there.
import { CONTAINER_LISTS, type Container, type PodSpec } from '@sluice/api';
import { getIn, setIn } from '@sluice/core';

function pullPolicyOf(image: unknown): string {
  const [name = '', digest] = typeof image === 'string' ? image.split('@') : [];
  const tag = /:([^/:]+)$/.exec(name)?.[1] ?? (name && !digest ? 'latest' : '');
  return tag === 'latest' ? 'Always' : 'IfNotPresent';
}

/** What Kueue drops, though it bears on what the Pod is charged or where it can run. */
function beyondKueue(
  { restartPolicy, resources, ports }: Container,
  { hostNetwork }: PodSpec,
): Record<string, unknown> {
  const bindsHost = Array.isArray(ports) && ports.some((port) => hostNetwork || getIn(port, ['hostPort']));
  return {
    restartPolicy: restartPolicy === 'Always' ? restartPolicy : undefined,
    claims: resources?.claims,
    ports: bindsHost ? ports : undefined,
  };
}

function reduced(container: Container, spec: PodSpec): Container {
  const { name, image, command, args, resources, securityContext } = container;
  const { restartPolicy, ports } = beyondKueue(container, spec);
  const defaulted = {
    terminationMessagePath: container.terminationMessagePath || '/dev/termination-log',
    terminationMessagePolicy: container.terminationMessagePolicy || 'File',
    imagePullPolicy: container.imagePullPolicy || pullPolicyOf(image),
  };
  return { name, image, command, args, resources, securityContext, restartPolicy, ports, ...defaulted } as Container;
}

export function withReducedContainers(spec: PodSpec): PodSpec {
  const reduce = (container: Container): Container => reduced(container, spec);
  return CONTAINER_LISTS.reduce((edited, list) => setIn(edited, [list], spec[list]?.map(reduce)), spec);
}

export const exceedsKueue = (spec: PodSpec): boolean =>
  CONTAINER_LISTS.some((list) => spec[list]?.some((one) => Object.values(beyondKueue(one, spec)).some(Boolean)));
