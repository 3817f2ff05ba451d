// What a role's fields leave out, Spark takes from `sparkConf`.
import { Quantity, type FieldError } from '@sluice/api';
import { errorIf, wholeNumber } from '@sluice/core';
import { FACTOR, JAVA_SIZE, type RoleName, type SparkApplication } from './application.ts';

const isWhole = (value: string): boolean => wholeNumber(value) !== undefined;

/** The settings that are charged, and what each must be. */
const FORMS: readonly [key: RegExp, isValid: (value: string) => boolean, expected: string][] = [
  [/^spark\.(executor\.instances|(driver|executor)\.(cores|resource\.[^.]+\.amount))$/, isWhole, 'a whole number'],
  [
    /^spark\.kubernetes\.(driver|executor)\.(request|limit)\.cores$/,
    (value) => Quantity.validate(value),
    'a quantity such as 500m',
  ],
  [
    /^spark\.(driver|executor|kubernetes)\.memoryOverheadFactor$/,
    (value) => FACTOR.test(value),
    'a number such as 0.1',
  ],
  [
    /^spark\.((driver|executor)\.(memory|memoryOverhead|minMemoryOverhead)|executor\.pyspark\.memory|memory\.offHeap\.size)$/,
    (value) => JAVA_SIZE.test(value),
    'a size such as 512m or 2g',
  ],
];

const expectedFormOf = (key: string, value: string): string | undefined =>
  FORMS.find(([pattern, isValid]) => pattern.test(key) && !isValid(value.trim()))?.[2];

export const validateSettings = ({ spec: { sparkConf = {} } }: SparkApplication): FieldError[] =>
  Object.entries(sparkConf).flatMap(([key, value]) =>
    errorIf(expectedFormOf(key, value), `spec.sparkConf[${key}]`, `must be ${expectedFormOf(key, value)}`),
  );

/** The setting `spark.<key>`, if it is there and valid. */
export function settingOf({ spec: { sparkConf } }: SparkApplication, key: string): string | undefined {
  const value = sparkConf?.[`spark.${key}`];
  return value === undefined || expectedFormOf(`spark.${key}`, value) ? undefined : value.trim();
}

/** The operator's webhook writes out one executor if none is stated. */
export const executorCountOf = (application: SparkApplication): number =>
  application.spec.executor.instances ?? Number(settingOf(application, 'executor.instances') ?? 1);

/** Devices, by the resource name that Spark makes of their vendor and kind. */
export function devicesOf(application: SparkApplication, name: RoleName): Record<string, string> {
  const devices = Object.keys(application.spec.sparkConf ?? {}).flatMap((key) => {
    const [, role, kind] = /^spark\.(\w+)\.resource\.([^.]+)\.amount$/.exec(key) ?? [];
    const [vendor, amount] = ['vendor', 'amount'].map((part) =>
      settingOf(application, `${name}.resource.${kind}.${part}`),
    );
    return role === name && vendor && amount && Number(amount) > 0 ? [[`${vendor}/${kind}`, amount] as const] : [];
  });
  return Object.fromEntries(devices);
}
