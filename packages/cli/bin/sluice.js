#!/usr/bin/env node
// This must run on Node 20, where the rest of the command cannot even be parsed.
if (Number.parseInt(process.versions.node) >= 24) {
  await import('../dist/main.js');
} else {
  const { fail, handOver, providePrograms } = await import('@sluice/sandbox/toolchain');
  console.error(`sluice: Node ${process.versions.node} is too old, so going on under Node 24.`);
  const PATH = await providePrograms(['node']).catch((error) => fail(error.message));
  handOver('node', process.argv.slice(1), { env: { ...process.env, PATH } });
}
