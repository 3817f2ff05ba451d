import { startSandbox } from '@sluice/sandbox';

/** One API server serves all the tests in this folder. */
export default async function setup(project) {
  const sandbox = await startSandbox({ controllers: false });
  project.provide('kubeconfig', sandbox.kubeconfig);
  return () => sandbox.stop();
}

declare module 'vitest' {
  interface ProvidedContext {
    kubeconfig: string;
  }
}
