import { defineConfig } from 'vite';

// The content security policy allows nothing inline, and the server keeps all files in one folder.
export default defineConfig({ build: { assetsDir: '', assetsInlineLimit: 0, modulePreload: false } });
