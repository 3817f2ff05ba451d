import { formatPath, type FieldError } from '../input/field-error.ts';
import { type GateName, gates } from './gate-table.ts';

export type FeatureGates = Readonly<Record<GateName, boolean>>;

const NAMES = Object.keys(gates) as GateName[];

const REFINEMENTS: readonly (readonly [pattern: RegExp, base: GateName])[] = [
  [/^TAS|WithTAS$/, 'TopologyAwareScheduling'],
  [/^TAS(FailedNodeReplacementFailFast|ReplaceMultiple|ReplaceNodeOnPod|ReplaceNodeDueTo)/, 'TASFailedNodeReplacement'],
  [/^KueueDRA(Integration.|DeviceFeasibility)/, 'KueueDRAIntegration'],
  [/DeviceFeasibility$|DeviceTaints$/, 'TopologyAwareScheduling'],
  [/DeviceTaints$/, 'KueueDRADeviceFeasibility'],
  [/^ElasticJobsViaWorkloadSlices.|InTreeAutoscaling$/, 'ElasticJobsViaWorkloadSlices'],
  [/InTreeAutoscaling$/, 'MultiKueue'],
];

/** The gates that this one refines. A gate is off while any that it refines is off. */
export function gatesNeededBy(name: GateName): GateName[] {
  return REFINEMENTS.filter(([pattern]) => pattern.test(name)).map(([, base]) => base);
}

type Chosen = Readonly<Partial<Record<string, boolean>>>;

function isOn(name: GateName, chosen: Chosen): boolean {
  return (chosen[name] ?? gates[name].default) && gatesNeededBy(name).every((base) => isOn(base, chosen));
}

export function resolveGates(chosen: Chosen): FeatureGates {
  return Object.fromEntries(NAMES.map((name) => [name, isOn(name, chosen)])) as Record<GateName, boolean>;
}

export const DEFAULT_GATES = resolveGates({});

export function validateGates(chosen: Chosen): FieldError[] {
  return Object.keys(chosen).flatMap((name) => {
    const message = problemWith(name, chosen);
    return message ? [{ path: formatPath(['featureGates', name]), message }] : [];
  });
}

function problemWith(written: string, chosen: Chosen): string | undefined {
  const name = NAMES.find((known) => known.toLowerCase() === written.toLowerCase());
  if (!name) return 'unknown feature gate';
  if (name !== written) return `unknown feature gate; did you mean ${name}?`;

  const missing = gatesNeededBy(name).find((base) => !isOn(base, chosen));
  if (missing) return chosen[name] ? `cannot be on while ${missing} is off` : undefined;
  if (chosen[name] === gates[name].default || gates[name].otherValue !== 'refused') return undefined;
  return `Sluice does not support turning this gate ${chosen[name] ? 'on' : 'off'}`;
}
