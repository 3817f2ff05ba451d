import { expect, test } from 'vitest';
import { importsOf } from './imports.ts';
import { cyclesIn, layerViolationsIn } from './rules.ts';

test.each([
  ['an import', "import { x } from '../b/y.ts';", ['b/y.ts']],
  ['a type import', 'import type { X } from "../b/y.ts";', ['b/y.ts']],
  ['an import for its effect', "import './y.ts';", ['a/y.ts']],
  ['re-exports', "export * from './y.ts'; export type { X } from './z.ts';", ['a/y.ts', 'a/z.ts']],
  ['a dynamic import', "const page = <p onClick={() => import('./y.ts')} />;", ['a/y.ts']],
  ['an import in a type', "type X = typeof import('./y.ts');", ['a/y.ts']],
  ['no comment or string', "// import './y.ts'\nexport const x = \"from './y.ts'\";", []],
  ['no package, and no file outside', "import 'zod'; import '../../package.json';", []],
])('importsOf finds %s', (_, text, want) => {
  expect(importsOf('a/x.tsx', text)).toEqual(want.map((to) => ({ from: 'a/x.tsx', to })));
});

test('a file that cannot be parsed is an error', () => {
  expect(() => importsOf('x.ts', 'import {')).toThrow('x.ts');
});

/** `a/x>b/y` stands for an import of b/y by a/x. */
const imports = (text) => text.split(' ').map((pair) => ({ from: pair.split('>')[0], to: pair.split('>')[1] }));

test.each([
  ['imports in one direction', 'a/x>b/x b/x>c/x a/x>c/x', []],
  ['two folders, through different files', 'a/x>b/x b/y>a/y', ['a/, b/']],
  ['three folders', 'a/x>b/x b/x>c/x c/x>a/x', ['a/, b/, c/']],
  ['a folder and a file beside it', 'main>a/x a/y>main', ['a/, main']],
  ['nested folders', 'p/a/deep/x>p/b/x p/b/x>p/a/x', ['p/a/, p/b/']],
  ['two separate cycles', 'a/x>b/x b/x>a/x b/x>c/x c/x>d/x d/x>c/x', ['a/, b/', 'c/, d/']],
  ['files alone', 'a/x>a/y a/y>a/x', []],
  ['the same names in different folders', 'p/a/x>p/b/x q/b/x>q/a/x', []],
])('cycles: %s', (_, text, want) => {
  expect(cyclesIn(imports(text)).map((message) => message.split('\n')[0])).toEqual(
    want.map((members) => `Cycle among ${members}:`),
  );
});

test('a cycle is reported with its imports, and no others', () => {
  expect(cyclesIn(imports('a/x>b/x b/y>a/y b/x>c/x'))).toEqual([
    'Cycle among a/, b/:\n  a/x imports b/x\n  b/y imports a/y',
  ]);
});

test.each([
  ['down', 'top/x>left/x', undefined],
  ['within one folder', 'left/a/x>left/b/x', undefined],
  ['up', 'left/x>top/x', 'left/x imports top/x, but left/ may not import top/'],
  ['sideways', 'left/x>right/x', 'left/x imports right/x, but left/ may not import right/'],
  ['to an unlisted folder', 'top/x>new/x', 'top/x imports new/x, but new/ is in no layer'],
  ['between independent folders', 'top/a/x>top/b/x', 'top/a/x imports top/b/x, but top/a/ may not import top/b/'],
  ['from a file beside them', 'top/index>top/b/x', undefined],
])('layers: an import %s', (_, text, want) => {
  const orders = { '': [['top/'], ['left/', 'right/']], 'top/': 'independent' };
  expect(layerViolationsIn(imports(text), orders)).toEqual(want ? [want] : []);
});
