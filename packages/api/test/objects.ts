import { admissionRules } from '../src/index.ts';

export const SEEDED = { seed: 20, numRuns: 500 };

export function kueue(kind, spec, rest = {}) {
  return { apiVersion: 'kueue.x-k8s.io/v1beta2', kind, metadata: { name: 'example' }, spec, ...rest };
}

export function condition(type, status = 'True') {
  return { type, status, reason: type, message: '', lastTransitionTime: '2026-01-01T00:00:00Z' };
}

export function ruleFor(kind) {
  return admissionRules.find(({ type }) => type.kind === kind);
}

/** The paths at which a creation, or an update from `old`, is refused. */
export function refusedPaths(object, old?, context = {}) {
  return ruleFor(object.kind)
    .refusals(object, old, { byManager: false, ...context })
    .map(({ path }) => path);
}
