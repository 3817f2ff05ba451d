// What keeps two Pods apart, by the rules of kube-scheduler's NodePorts and InterPodAffinity plugins.
import { matchesSelector, type Container, type PodAffinityTerm, type PodSpec } from '@sluice/api';

export type Labels = Readonly<Record<string, string>>;
type Port = NonNullable<Container['ports']>[number];

/** The parts of a Pod that decide which other Pods it may share a node or domain with. */
export interface ConflictSpec {
  readonly namespace: string;
  readonly labels: Labels;
  /** Each has a `hostPort`. */
  readonly ports: readonly Port[];
  /** The required anti-affinity, with `matchLabelKeys` and `mismatchLabelKeys` merged into the selectors. */
  readonly terms: readonly PodAffinityTerm[];
}

/** The labels of each namespace. */
export type Namespaces = ReadonlyMap<string, Labels>;

/** Used as a topology key, this stands for the node itself, whatever its labels. */
export const SAME_NODE = '';

const NONE: readonly never[] = [];
const ANY_ADDRESS = '0.0.0.0';

/** An init container has given its ports back by the time that the Pod runs, unless it is a sidecar. */
export function hostPortsOf({ containers = [], initContainers, hostNetwork }: PodSpec): readonly Port[] {
  if (!initContainers && !containers.some(({ ports }) => ports)) return NONE;
  const sidecars = initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always') ?? [];
  const taken = [...containers, ...sidecars]
    .flatMap(({ ports = [] }) => ports)
    .map(({ hostPort, containerPort, protocol, hostIP }) => ({
      hostPort: hostPort || (hostNetwork ? containerPort : undefined),
      protocol: protocol || 'TCP',
      hostIP: hostIP || ANY_ADDRESS,
    }))
    .filter(({ hostPort }) => hostPort);
  return taken.length > 0 ? taken : NONE;
}

export const antiAffinityOf = ({ affinity }: PodSpec): readonly PodAffinityTerm[] =>
  affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? NONE;

/** A Pod with neither conflicts only with Pods whose anti-affinity selects it. */
export const hasPortsOrAntiAffinity = ({ ports, terms }: ConflictSpec): boolean => ports.length + terms.length > 0;

/** The topology keys, or `SAME_NODE`, under which the two Pods must be in different domains. */
export function conflictsBetween(a: ConflictSpec, b: ConflictSpec, namespaces: Namespaces): readonly string[] {
  let keys: readonly string[] = a.ports.some((port) => b.ports.some((other) => clash(port, other)))
    ? [SAME_NODE]
    : NONE;
  for (const term of a.terms) if (selects(term, a, b, namespaces)) keys = [...keys, term.topologyKey];
  for (const term of b.terms) if (selects(term, b, a, namespaces)) keys = [...keys, term.topologyKey];
  return keys;
}

const clash = (a: Port, b: Port): boolean =>
  a.hostPort === b.hostPort &&
  a.protocol === b.protocol &&
  (a.hostIP === b.hostIP || a.hostIP === ANY_ADDRESS || b.hostIP === ANY_ADDRESS);

function selects(term: PodAffinityTerm, owner: ConflictSpec, pod: ConflictSpec, known: Namespaces): boolean {
  const { namespaces, namespaceSelector, labelSelector } = term;
  const isInScope =
    namespaces?.length || namespaceSelector
      ? namespaces?.includes(pod.namespace) || matchesSelector(namespaceSelector, known.get(pod.namespace))
      : pod.namespace === owner.namespace;
  return isInScope && matchesSelector(labelSelector, pod.labels);
}
