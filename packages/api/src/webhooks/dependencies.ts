import { entryPath, errorIf, type FieldError } from '../input/field-error.ts';
import { nearest } from '../input/nearest.ts';
import type { ObjectMeta } from '../kubernetes/metadata.ts';
import { DependencyKeys, dependenciesOf, dependencyNamesIn } from '../sluice/dependencies.ts';
import { isDnsSubdomain } from '../values/names.ts';

const MOST_DEPENDENCIES = 100;

type Annotated = { readonly kind: string; readonly metadata: ObjectMeta };

function problemWith(entry: string, own: string, jobKinds: readonly string[] | undefined): string | undefined {
  const [, kind = '', name = ''] = /^([a-z][a-z0-9]*)\/(.*)$/.exec(entry) ?? [];
  if (!isDnsSubdomain(name)) return 'must have the form KIND/NAME, such as job/prepare';
  if (entry === own) return 'is the job itself';
  if (!jobKinds || jobKinds.includes(kind)) return undefined;
  const meant = nearest(kind, jobKinds);
  return `is not of a kind that is managed here. ${meant ? `Did you mean ${meant}/${name}?` : `Those are: ${jobKinds.join(', ')}`}`;
}

/** Checks `after` and `after-any`, on a job or a Workload. `jobKinds` are in lower case; without them any kind will do. */
export function validateDependencies(object: Annotated, jobKinds?: readonly string[]): FieldError[] {
  const { name, annotations = {} } = object.metadata;
  const { length } = dependenciesOf(object);
  const keys = [DependencyKeys.after, DependencyKeys.afterAny].filter((key) => annotations[key]);
  return keys.flatMap((key) => {
    const path = entryPath('metadata.annotations', key);
    if (length > MOST_DEPENDENCIES)
      return { path, message: `a job may wait for at most ${MOST_DEPENDENCIES} others, and this one names ${length}` };
    return [...new Set(dependencyNamesIn(annotations[key]))].flatMap((entry) => {
      const problem = problemWith(entry, `${object.kind.toLowerCase()}/${name}`, jobKinds);
      return errorIf(problem, path, `${JSON.stringify(entry.slice(0, 300))} ${problem}`);
    });
  });
}
