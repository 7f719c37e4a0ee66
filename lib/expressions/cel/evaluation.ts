import {
  type CelEnv,
  type CelFunc,
  CelScalar,
  type CelValue,
  celError,
  celList,
  celMap,
  celType,
  isCelList,
  isCelMap,
  isCelUint,
  plan,
} from '@bufbuild/cel';
import { select } from './access.ts';
import { spendTurn } from './budget.ts';
import { ACCUMULATOR, type Expr, type Kind } from './rewrite.ts';

/**
 * Turns a rewritten expression into functions that call each other. The parser, the values and the named functions are
 * the library's. Its own way of running a tree takes three times as long for each item of a loop, and chains one list
 * to the next for each item of a `map` or `filter`, which overflows the stack.
 */

/** An error is a value, since `||`, `&&`, `all` and `exists` may go on past it. */
export type Evaluation = () => CelValue | Error;

/** A loop's item or its result so far. Evaluations are synchronous, so one of each serves them all. */
type Variable = { value: CelValue | Error; collected: CelValue[] };
type Variables = ReadonlyMap<string, Variable>;
type MapKey = Parameters<ReturnType<typeof celMap>['get']>[0];

export function evaluationOf(environment: CelEnv, whole: Expr): Evaluation {
  function visit(expr: Expr, variables: Variables): Evaluation {
    const { case: kind, value } = expr.exprKind;
    const inner = (part: Expr | undefined): Evaluation => visit(part as Expr, variables);
    if (kind === 'comprehensionExpr') return visitLoop(value, variables);
    if (kind === 'listExpr') return listOf(value.elements.map(inner));
    if (kind === 'structExpr' && !value.messageName) {
      return mapOf(value.entries.map((entry) => [inner(entry.keyKind.value as Expr), inner(entry.value)]));
    }
    if (kind === 'callExpr') {
      const args = value.args.map(inner);
      return (
        SPECIAL.get(value.function)?.(args as [Evaluation, Evaluation, Evaluation], variables) ??
        callOf(environment, value.function, value.target && inner(value.target), args)
      );
    }
    const variable = kind === 'identExpr' && variables.get(value.name);
    if (variable) return () => variable.value;
    // What is left is a literal or the name of a type.
    const constant = plan(environment, expr)();
    return () => constant;
  }

  function visitLoop(loop: Kind<'comprehensionExpr'>, outer: Variables): Evaluation {
    const [item, result] = [0, 1].map(() => ({ value: null, collected: [] }) as Variable) as [Variable, Variable];
    const inside = new Map(outer).set(loop.accuVar, result).set(loop.iterVar, item);
    const range = visit(loop.iterRange as Expr, outer);
    const start: Evaluation =
      loop.accuInit?.exprKind.case === 'listExpr'
        ? () => celList(result.collected)
        : visit(loop.accuInit as Expr, outer);
    const goesOn = visit(loop.loopCondition as Expr, inside);
    const turn = visit(loop.loopStep as Expr, inside);
    const end = visit(loop.result as Expr, inside);
    return () => {
      const over = range();
      if (over instanceof Error) return over;
      const items = isCelMap(over) ? celList([...over.keys()]) : over;
      if (!isCelList(items)) return celError(`type mismatch: iterable vs ${celType(over)}`);
      try {
        result.value = start();
        for (let at = 0; at < items.size; at++) {
          spendTurn();
          if (goesOn() !== true) break;
          item.value = items.get(at) as CelValue;
          result.value = turn();
        }
        return end();
      } catch (error) {
        return celError(error);
      } finally {
        // A compiled expression is cached, and must not keep a reply in memory.
        [item.value, result.value, result.collected] = [null, null, []];
      }
    };
  }

  return visit(whole, new Map());
}

/** The calls that need not evaluate all of their arguments, and those that every turn of a loop makes. */
const SPECIAL = new Map<string, (args: [Evaluation, Evaluation, Evaluation], variables: Variables) => Evaluation>([
  ['_&&_', (args) => logicOf(args, false)],
  ['_||_', (args) => logicOf(args, true)],
  ['_?_:_', ([test, met, unmet]) => choiceOf(test, met, unmet)],
  ['@not_strictly_false', (args) => () => args[0]() !== false],
  ['@select', ([from, key]) => selectionOf(from, key)],
  ['@append', ([item], variables) => appendingOf(item, variables.get(ACCUMULATOR) as Variable)],
]);

/** One `decisive` operand gives the result, whatever errors the others have. */
function logicOf(operands: Evaluation[], decisive: boolean): Evaluation {
  return () => {
    let errors: Error[] | undefined;
    for (const operand of operands) {
      const value = operand();
      if (value === decisive) return decisive;
      if (value === !decisive) continue;
      errors ??= [];
      errors.push(value instanceof Error ? value : celError(`type mismatch: expected bool, got ${celType(value)}`));
    }
    if (!errors) return !decisive;
    const [{ message, cause }, ...others] = errors as [Error, ...Error[]];
    return new AggregateError(others, message, { cause });
  };
}

function choiceOf(test: Evaluation, met: Evaluation, unmet: Evaluation): Evaluation {
  return () => {
    const verdict = test();
    if (typeof verdict === 'boolean') return verdict ? met() : unmet();
    if (verdict instanceof Error) return verdict;
    return celError(`the condition before ? is a ${celType(verdict).name}, not true or false`);
  };
}

function selectionOf(from: Evaluation, key: Evaluation): Evaluation {
  return () => {
    const holder = from();
    if (holder instanceof Error) return holder;
    const name = key();
    try {
      return name instanceof Error ? name : select(holder, name);
    } catch (error) {
      return celError(error);
    }
  };
}

function appendingOf(item: Evaluation, result: Variable): Evaluation {
  return () => {
    if (result.value instanceof Error) return result.value;
    const value = item();
    if (value instanceof Error) return value;
    result.collected.push(value);
    return result.value;
  };
}

/** The values of all the parts, or the first error. */
function valuesOf(parts: Evaluation[]): CelValue[] | Error {
  const values = new Array<CelValue>(parts.length);
  for (let at = 0; at < parts.length; at++) {
    const value = (parts[at] as Evaluation)();
    if (value instanceof Error) return value;
    values[at] = value;
  }
  return values;
}

function listOf(elements: Evaluation[]): Evaluation {
  return () => {
    const values = valuesOf(elements);
    return values instanceof Error ? values : celList(values);
  };
}

function mapOf(entries: [Evaluation, Evaluation][]): Evaluation {
  return () => {
    const map = new Map<Exclude<MapKey, number>, CelValue>();
    for (const [keyOf, member] of entries) {
      const given = keyOf();
      const key = Number.isInteger(given) ? BigInt(given as number) : given;
      if (typeof key === 'number' || (typeof key === 'object' && !isCelUint(key)))
        return celError('unsupported key type');
      const value = member();
      if (value instanceof Error) return value;
      if (map.has(key)) return celError(`map key conflict: ${key}`);
      map.set(key, value);
    }
    return celMap(map);
  };
}

function callOf({ funcs }: CelEnv, name: string, receiver: Evaluation | undefined, args: Evaluation[]): Evaluation {
  const overloads = [...(funcs.find(name) ?? [])];
  if (overloads.length === 0) return () => celError(`unknown function ${name}`);
  // An operator has some twenty overloads, and a loop mostly needs the same one at each turn.
  let last: CelFunc | undefined;
  return () => {
    const target = receiver?.();
    if (target instanceof Error) return target;
    const values = valuesOf(args);
    if (values instanceof Error) return values;
    const again = last?.call(0, target, values);
    if (again !== undefined) return again;
    for (const overload of overloads) {
      const result = overload.call(0, target, values);
      if (result === undefined) continue;
      // One that takes any type must not come before those that take theirs.
      if (!overload.arguments.includes(CelScalar.DYN)) last = overload;
      return result;
    }
    const types = `${target === undefined ? '' : `${celType(target)}.`}(${values.map((value) => celType(value).name).join(', ')})`;
    return celError(`${name.replace(/^_(?=.)|(?<=.)_$/g, '')} does not apply to ${types}`);
  };
}
