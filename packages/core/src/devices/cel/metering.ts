// The CEL library has no cost limit, so an expression is rewritten with each of its parts inside a macro that counts.
import { serialize, type ASTNode, type Environment } from '@marcbachmann/cel-js';
import { spend, spendOn } from './budget.ts';
import { LINEAR_MATCHES } from './library.ts';
import { rewrittenCall, rewrittenList, rewrittenMap, rewrittenMethod } from './rewriting.ts';
import { withoutDefault } from './values.ts';

/** Raising an error takes far longer than a step, and `||` may swallow it. */
const ERROR_STEPS = 200;

/** Macros whose first argument declares a variable. */
const BINDERS = new Set(['all', 'exists', 'exists_one', 'map', 'filter', 'bind']);
/** The library has this and Kubernetes does not. It is too slow for the steps that it would cost. */
const UNSUPPORTED = new Set(['json']);
/** Functions that take a pattern. It must be a literal, since compiling one for each device is too slow. */
const SEARCHES = new Set(['matches', LINEAR_MATCHES, 'find', 'findAll']);

interface Tree {
  readonly op: string;
  readonly args: unknown;
}

/** The source of the same expression, metered. */
export const meteredSource = (ast: ASTNode): string => serialize(metered(ast) as ASTNode);

const metered = (node: ASTNode): Tree => ({ op: 'call', args: ['metered', [withMeteredParts(node)]] });

const verbatim = ({ input, start, end }: ASTNode): Tree => ({ op: 'id', args: input.slice(start, end) });

function checkCall(name: string, pattern: ASTNode | undefined): void {
  if (UNSUPPORTED.has(name)) throw new Error(`${name}() is not supported`);
  if (SEARCHES.has(name) && pattern?.op !== 'value') throw new Error(`the pattern of ${name}() must be a literal`);
}

function withMeteredParts(node: ASTNode): Tree {
  const { op, args } = node;
  if (op === 'call') checkCall(args[0], args[1][1]);
  if (op === 'rcall') checkCall(args[0], args[2][0]);
  const rewritten =
    (op === 'call' && rewrittenCall(...args, meteredSource)) ||
    (op === 'rcall' && rewrittenMethod(...args, meteredSource)) ||
    (op === 'list' && rewrittenList(args, meteredSource)) ||
    (op === 'map' && rewrittenMap(args, meteredSource));
  if (rewritten) return { op: 'id', args: rewritten };
  switch (op) {
    case 'id':
    case 'value':
      return verbatim(node);
    case '.':
    case '.?':
      return { op, args: [metered(args[0]), args[1]] };
    case '-_':
      // The smallest integer is a literal only together with its sign.
      return { op, args: args.op === 'value' ? verbatim(args) : metered(args) };
    case '!_':
      return { op, args: metered(args) };
    case 'in':
      return { op, args: [metered(args[0]), { op: 'call', args: ['withoutDefault', [metered(args[1])]] }] };
    case 'map':
      return { op, args: args.map((entry) => entry.map(metered)) };
    case 'call':
      return args[0] === 'has' ? presenceTest(args[1][0]) : { op, args: [args[0], args[1].map(metered)] };
    case 'rcall': {
      const [name, receiver, parameters] = args;
      const parts = parameters.map((part, index) => (index === 0 && BINDERS.has(name) ? part : metered(part)));
      return { op, args: [name === 'matches' ? LINEAR_MATCHES : name, metered(receiver), parts] };
    }
    default:
      return { op, args: args.map(metered) };
  }
}

/** The library's `has` takes only a chain of fields, so not `has(device.attributes["example.com"].model)`. */
function presenceTest(field: ASTNode | undefined): Tree {
  if (field?.op !== '.') throw new Error('has() takes a field');
  const [holder, name] = field.args;
  const variable = { op: 'id', args: 'holder' };
  const test = { op: 'call', args: ['has', [{ op: '.', args: [variable, name] }]] };
  return { op: 'rcall', args: ['bind', { op: 'id', args: 'cel' }, [variable, metered(holder), test]] };
}

/** The hooks of a macro, which the library documents but does not type. */
interface Macro {
  readonly async: false;
  typeCheck(checker: { check(node: ASTNode, scope: unknown): unknown }, macro: Macro, scope: unknown): unknown;
  evaluate(evaluator: { run(node: ASTNode, scope: unknown): unknown }, macro: Macro, scope: unknown): unknown;
}

let lastError: unknown;

function meter({ args: [part] }: { args: [ASTNode] }): Macro {
  return {
    async: false,
    typeCheck: (checker, _, scope) => checker.check(part, scope),
    evaluate(evaluator, _, scope) {
      try {
        spend(0);
        const value = evaluator.run(part, scope);
        spendOn(value);
        return value;
      } catch (error) {
        const isNew = error !== lastError;
        lastError = error;
        if (isNew) spend(ERROR_STEPS);
        throw error;
      }
    },
  };
}

export function addMeter(environment: Environment): void {
  environment.registerFunction('metered(ast): dyn', meter).registerFunction('withoutDefault(A): A', withoutDefault);
}
