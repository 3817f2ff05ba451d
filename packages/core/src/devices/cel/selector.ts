import { Environment } from '@marcbachmann/cel-js';
import { shorten } from '@sluice/api';
import { refill, spent, STEP_LIMIT, TOO_COSTLY } from './budget.ts';
import { addLibrary } from './library.ts';
import { addMeter, meteredSource } from './metering.ts';
import { withOptionalsMarked } from './optional-elements.ts';
import { CelDevice } from './values.ts';

/** Throws if the expression fails for the device. */
export type Selector = (device: CelDevice) => boolean;

/** Kubernetes' limit. */
const LONGEST_EXPRESSION = 10 * 1024;
const DEEPEST = 250;

let environments: { plain: Environment; metered: Environment } | undefined;

function createEnvironments(): NonNullable<typeof environments> {
  const plain = new Environment({ enableOptionalTypes: true, limits: { maxDepth: DEEPEST } });
  addLibrary(plain);
  const fields = {
    driver: 'string',
    attributes: 'map<string, map<string, dyn>>',
    capacity: 'map<string, map<string, Quantity>>',
    allowMultipleAllocations: 'bool',
  };
  plain.registerType('Device', { ctor: CelDevice, fields }).registerVariable('device', 'Device');
  const metered = plain.clone({ limits: { maxDepth: 3 * DEEPEST } });
  addMeter(metered);
  return { plain, metered };
}

/** The cause alone, without the excerpt that the library appends. */
export function causeOf(error: unknown): string {
  const { summary, message } = error as Error & { summary?: string };
  return shorten(summary ?? message, 256);
}

/** Throws if the expression is no valid selector. */
export function compileSelector(expression: string): Selector {
  if (expression.length > LONGEST_EXPRESSION) throw new Error(`it is longer than ${LONGEST_EXPRESSION} characters`);
  const { plain, metered } = (environments ??= createEnvironments());
  const run = metered.parse(meteredSource(plain.parse(withOptionalsMarked(expression)).ast));
  const { error, type } = run.check();
  if (error) throw error;
  if (type !== 'bool' && type !== 'dyn') throw new Error(`it gives ${type}, not bool`);
  return (device) => {
    refill();
    const result: unknown = run({ device });
    if (spent() > STEP_LIMIT) throw TOO_COSTLY;
    if (typeof result !== 'boolean') throw new Error('it does not give a bool');
    return result;
  };
}
