// The library cannot parse the optional elements of a literal: `[?x]` and `{?key: x}`. So each `?` becomes the start of a
// conditional, which takes in all of the element, and `rewriting.ts` finds that in the tree.
import type { ASTNode } from '@marcbachmann/cel-js';

const MARK = '__optional__';

const RAW_STRING = /[bB]?[rR][bB]?(?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"]*"|'[^']*')/;
const STRING = /"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/;
const TOKEN = new RegExp(`//[^\\n]*|${RAW_STRING.source}|${STRING.source}|\\w+|\\S`, 'gs');

/** After a value, `[` begins an index. */
const endsValue = (token: string): boolean => token !== 'in' && /[\w"')\]}]$/.test(token);

export function withOptionalsMarked(expression: string): string {
  /** For each bracket that is open, whether it is a literal's. */
  const open: boolean[] = [];
  let last = '';
  return expression.replaceAll(TOKEN, (token) => {
    if (token.startsWith('//')) return token;
    const isOptional = token === '?' && open.at(-1) && ['[', '{', ','].includes(last);
    if (['(', '[', '{'].includes(token)) open.push(token === '{' || (token === '[' && !endsValue(last)));
    if ([')', ']', '}'].includes(token)) open.pop();
    last = token;
    return isOptional ? `${MARK} ? ${MARK} : ` : token;
  });
}

/** What follows the `?` of an optional element or key. Undefined for any other. */
export function afterMark(node: ASTNode): ASTNode | undefined {
  return node.op === '?:' && node.args[0].op === 'id' && node.args[0].args === MARK ? node.args[2] : undefined;
}
