import { Keys, firstFew, type KubeObject } from '@sluice/api';
import { formatAge } from '../terminal/age.ts';
import { count } from '../terminal/text.ts';
import { warning, type Finding } from './finding.ts';

const FINALIZERS = [Keys.resourceInUse, Keys.managed];

/** `contents` has the namespace's objects by kind. */
export function* checkTerminatingNamespace(
  { metadata: { name, deletionTimestamp } }: KubeObject,
  contents: Readonly<Record<string, readonly KubeObject[]>>,
  now: number,
): Iterable<Finding> {
  for (const [kind, objects] of Object.entries(contents)) {
    for (const finalizer of FINALIZERS) {
      const kept = objects.filter(({ metadata }) => metadata.finalizers?.includes(finalizer));
      const names = kept.map(({ metadata }) => metadata.name);
      if (names.length === 0) continue;
      yield warning(
        `Namespace ${name} has been terminating for ${formatAge(deletionTimestamp, now)}, and the finalizer ${finalizer} keeps ${count(names.length, kind)} (${firstFew(names)}) in it.`,
        `The manager removes it once the job's Pods have stopped, so check those, and that a manager runs. If none will run again, take it out by hand: kubectl edit ${kind.toLowerCase()} ${names[0]} -n ${name}`,
      );
    }
  }
}
