import { defineConfig } from 'vitest/config';

export default defineConfig({
  // Tests import the other packages' source, so nothing has to be built first.
  ssr: { resolve: { conditions: ['@sluice/source', 'node'] } },
  test: { testTimeout: 60_000, hookTimeout: 180_000 },
});
