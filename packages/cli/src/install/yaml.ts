import { stringify } from 'yaml';

/** Documents that kubectl and Helm, which read YAML 1.1, take as they are meant. */
export const toYaml = (...documents: readonly unknown[]): string =>
  documents.map((one) => stringify(one, { aliasDuplicateObjects: false, lineWidth: 0, version: '1.1' })).join('---\n');
