/** A kubeconfig that cannot be used. The message names the file and the cause, and quotes no credential. */
export class KubeconfigError extends Error {
  override readonly name = 'KubeconfigError';
}
