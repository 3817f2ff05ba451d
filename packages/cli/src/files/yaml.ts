import { stringify } from 'yaml';

/** kubectl and Helm read YAML 1.1, in which `no` and `on` need quotes. */
export const KUBERNETES_YAML = { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false } as const;

export const toYaml = (...documents: readonly unknown[]): string =>
  documents.map((one) => stringify(one, KUBERNETES_YAML)).join('---\n');
