/**
 * @typedef {keyof typeof programs} ProgramName
 * @typedef {{ name: string, version: string }} CondaPackage
 * @typedef {object} Program
 * @property {CondaPackage} source The pinned conda-forge package that holds it.
 * @property {string[]} versionArguments The arguments that make it print its version.
 * @property {string} from The oldest version that will do.
 * @property {string} [before] The first version that is too new.
 */

/** @type {Program} */
const controlPlane = {
  source: { name: 'kubernetes-server', version: '1.34.3' },
  versionArguments: ['--version'],
  from: '1.34',
  before: '1.35',
};

/** @satisfies {Record<string, Program>} */
export const programs = {
  node: { source: { name: 'nodejs', version: '24.16.0' }, versionArguments: ['--version'], from: '24.3' },
  'kube-apiserver': controlPlane,
  'kube-controller-manager': controlPlane,
  'kube-scheduler': controlPlane,
  kubectl: {
    source: { name: 'kubernetes-client', version: '1.34.3' },
    versionArguments: ['version', '--client'],
    from: '1.33',
    before: '1.36',
  },
  helm: {
    source: { name: 'kubernetes-helm', version: '4.2.0' },
    versionArguments: ['version', '--short'],
    from: '4',
    before: '5',
  },
  kind: { source: { name: 'kubernetes-kind', version: '0.31.0' }, versionArguments: ['version'], from: '0.30' },
  postgres: { source: { name: 'postgresql', version: '18.6' }, versionArguments: ['--version'], from: '14' },
  // Last, so that where conda-forge has no build of it, it is the only program left for the user to install.
  etcd: { source: { name: 'etcd', version: '3.4.16' }, versionArguments: ['--version'], from: '3.4.16', before: '4' },
};

/** kind is of no use without a container engine, and only some tests need PostgreSQL. */
const ON_REQUEST = ['kind', 'postgres'];

/** What every script gets. */
export const programNames = /** @type {ProgramName[]} */ (
  Object.keys(programs).filter((name) => !ON_REQUEST.includes(name))
);

const byNumber = new Intl.Collator('en', { numeric: true });

/**
 * @param {Program} program
 * @param {string} printed What the program printed of its version.
 * @returns {boolean}
 */
export function isSupported({ from, before }, printed) {
  const version = /\d+\.\d+\.\d+/.exec(printed)?.[0];
  if (!version) return false;
  return byNumber.compare(version, from) >= 0 && (!before || byNumber.compare(version, before) < 0);
}
