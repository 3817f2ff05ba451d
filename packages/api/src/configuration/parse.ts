import { z } from 'zod';
import { MEBIBYTE, parseDocuments } from '../input/documents.ts';
import { describeFieldError, InputError, type FieldError, fieldErrorsOf } from '../input/field-error.ts';
import { conflicts } from './conflicts.ts';
import { validateGates } from './gates.ts';
import { complete, type Configuration, type ConfigurationInput, Settings } from './settings.ts';
import { fromV1beta1, V1beta1 } from './v1beta1.ts';

export interface ConfigurationOptions {
  /** The value of `--feature-gates`, such as `A=true,B=false`. */
  featureGates?: string;
  /** The namespace of the manager's Pod, which is the default of `namespace`. */
  namespace?: string;
}

const V1BETA2 = 'config.kueue.x-k8s.io/v1beta2';
const V1BETA1 = 'config.kueue.x-k8s.io/v1beta1';
const FLAG = '--feature-gates';
const MAX_ERRORS_SHOWN = 20;

const File = z.looseObject(
  {
    apiVersion: z.literal([V1BETA2, V1BETA1], `must be ${V1BETA2} or ${V1BETA1}`),
    kind: z.literal('Configuration', 'must be Configuration'),
  },
  'must hold a mapping of settings that begins with apiVersion and kind',
);

/** Reads a Configuration file. It throws an InputError with a line for each fault, naming the file and the field. */
export function parseConfiguration(text: string, fileName: string, options: ConfigurationOptions = {}): Configuration {
  const documents = parseDocuments(text, fileName, MEBIBYTE);
  if (documents.length !== 1) {
    throw new InputError(`must hold one Configuration, but holds ${documents.length} documents`, fileName);
  }
  const { apiVersion, kind: _kind, ...fields } = parse(File, documents[0], fileName);
  if (apiVersion === V1BETA2) return configure(fields, fileName, options);
  const converted = fromV1beta1(parse(V1beta1, fields, fileName));
  return configure(converted.fields, fileName, options, converted.impliedGates);
}

/** The Configuration of a file that holds only these fields, written as in a file: `{ timeout: '5m' }`. */
export function defaultConfiguration(
  fields: ConfigurationInput = {},
  options: ConfigurationOptions = {},
): Configuration {
  return configure(fields, 'Configuration', options);
}

function configure(
  fields: object,
  source: string,
  options: ConfigurationOptions,
  impliedGates: Record<string, boolean> = {},
): Configuration {
  const settings = parse(Settings, fields, source);
  if (options.featureGates && settings.featureGates) {
    refuse(source, [{ path: 'featureGates', message: `cannot be set together with ${FLAG}` }]);
  }
  const featureGates = { ...impliedGates, ...(settings.featureGates ?? parseGateFlag(options.featureGates ?? '')) };
  const configuration = complete({ ...settings, featureGates }, options.namespace);
  const errors = [...conflicts(settings, configuration)];
  return errors.length > 0 ? refuse(source, errors) : configuration;
}

function parseGateFlag(flag: string): Record<string, boolean> {
  const entries = flag.split(',').filter((entry) => entry.trim() !== '');
  const chosen = Object.fromEntries(
    entries.map((entry) => {
      const [, name, value = ''] = /^(\w+) *= *(true|t|1|false|f|0)$/i.exec(entry.trim()) ?? [];
      if (!name) throw new InputError(`${FLAG}: ${JSON.stringify(entry)} must have the form Name=true or Name=false`);
      return [name, /^[t1]/i.test(value)];
    }),
  );
  const errors = validateGates(chosen);
  return errors.length > 0 ? refuse(FLAG, errors) : chosen;
}

function parse<Parsed>(schema: z.ZodType<Parsed>, value: unknown, source: string): Parsed {
  const result = schema.safeParse(value, { error: ({ input }) => (input === undefined ? 'must be set' : undefined) });
  return result.success ? result.data : refuse(source, fieldErrorsOf(result.error));
}

function refuse(source: string, errors: readonly FieldError[]): never {
  const lines = errors.slice(0, MAX_ERRORS_SHOWN).map(describeFieldError);
  if (errors.length > lines.length) lines.push(`and ${errors.length - lines.length} more faults`);
  throw new InputError(lines, source);
}
