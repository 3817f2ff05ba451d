import { PodTemplate, formatPath, fieldErrorsOf, type FieldError } from '@sluice/api';
import { getIn, sameJson, wholeNumber, type Context, type JobPodSet, type Path } from '@sluice/core';
import { ZodError } from 'zod';
import type { AppWrapper, DeclaredPodSet } from './app-wrapper.ts';
import { withReducedContainers } from './containers.ts';
import { infer, type Located } from './inference.ts';

const RANK_PREFIX = 'workload.codeflare.dev.appwrapper/tas-';

function locate({ path: text, replicas = 1, annotations = {} }: DeclaredPodSet, inferred: readonly Located[]): Located {
  const [_template, ...path] = text.split(/[.[]/).map((step) => (step.endsWith(']') ? parseInt(step) : step));
  const known = inferred.find((candidate) => sameJson(candidate.path, path))?.ranks;
  const ranks = {
    ...known,
    podIndexLabel: annotations[`${RANK_PREFIX}pod-index-label`] ?? known?.podIndexLabel,
    subGroupIndexLabel: annotations[`${RANK_PREFIX}sub-group-index-label`] ?? known?.subGroupIndexLabel,
    subGroupCount: wholeNumber(annotations[`${RANK_PREFIX}sub-group-count`]) ?? known?.subGroupCount,
  };
  return { path, count: replicas, ranks };
}

/** A pod set's name is a DNS label, and the wrapper's name need not be one. It has none yet under `generateName`. */
const prefixOf = ({ metadata }: AppWrapper): string => metadata.name.slice(0, 60).replaceAll('.', '-') || 'unnamed';

/** The pod sets of all components, in order, or why they cannot be told. */
export function readPodSets(wrapper: AppWrapper, context: Context): { podSets?: JobPodSet[]; refusals: FieldError[] } {
  const { components } = wrapper.spec;
  const reported = wrapper.status?.componentStatus;
  const podSets: JobPodSet[] = [];
  let reading: Path = [];
  try {
    for (const [index, { template: object, podSets: declared }] of components.entries()) {
      const base = ['spec', 'components', index, 'template'];
      reading = base;
      const inferred = infer(object, context);
      const stated = reported?.length === components.length ? reported[index]?.podSets : declared;
      for (const { path, count, ranks } of stated?.length ? stated.map((each) => locate(each, inferred)) : inferred) {
        reading = [...base, ...path];
        // A wrapped Pod has more fields than a template may.
        const { metadata: { labels, annotations } = {}, spec } = PodTemplate.parse(getIn(object, path));
        const template = { metadata: { labels, annotations }, spec: spec && withReducedContainers(spec) };
        podSets.push({ name: `${prefixOf(wrapper)}-${podSets.length}`, count, template, path: reading, ranks });
      }
    }
  } catch (error) {
    if (!(error instanceof ZodError)) throw error;
    return { refusals: fieldErrorsOf(error, formatPath(reading)) };
  }
  return { podSets, refusals: [] };
}
