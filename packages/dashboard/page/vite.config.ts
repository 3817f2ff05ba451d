import { defaultClientConditions, defineConfig } from 'vite';

export default defineConfig({
  // The content security policy allows nothing inline, and the server keeps all files in one folder.
  build: { assetsDir: '', assetsInlineLimit: 0, modulePreload: false },
  resolve: { conditions: ['@sluice/source', ...defaultClientConditions] },
  // The same page whatever NODE_ENV says.
  define: { 'process.env.NODE_ENV': '"production"' },
  oxc: { jsx: { development: false } },
});
