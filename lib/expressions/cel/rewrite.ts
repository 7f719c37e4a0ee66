import { parse } from '@bufbuild/cel';
import { readNumber } from '../../base/numbers.ts';
import { NOW, startsAtHeaders, TYPE_NAMES } from '../path.ts';

/** Parses CEL, and routes its paths, loops and `in` through our own functions, whose names start with @. */

export type Expr = NonNullable<ReturnType<typeof parse>['expr']>;
export type Kind<Case> = Extract<Expr['exprKind'], { case: Case }>['value'];

export type Rewritten = {
  expr: Expr;
  /** Each free name with its constant selectors. */
  paths: string[][];
  /** The functions that the author called, and message literals as `Name{}`. */
  calls: { name: string; method: boolean; args: Expr[] }[];
  /** Each `'text' in path`. */
  memberships: { path: string[]; text: string }[];
  loopDepth: number;
};

export const ACCUMULATOR = '@result';
/** Names that only group functions, as in `base64.encode(text)`. */
const NAMESPACES = ['strings', 'base64'];
const DOUBLE = /-?[\d.]+(?:e[+-]?\d+)?/i;

const node = (exprKind: Expr['exprKind']): Expr => ({ $typeName: 'cel.expr.Expr', id: 0n, exprKind });
const call = (name: string, ...args: Expr[]): Expr =>
  node({ case: 'callExpr', value: { $typeName: 'cel.expr.Expr.Call', function: name, args } });
const list = (elements: Expr[]): Expr =>
  node({ case: 'listExpr', value: { $typeName: 'cel.expr.Expr.CreateList', elements, optionalIndices: [] } });
const string = (value: string): Expr =>
  node({ case: 'constExpr', value: { $typeName: 'cel.expr.Constant', constantKind: { case: 'stringValue', value } } });

export const nameOf = (expr?: Expr): string | undefined =>
  expr?.exprKind.case === 'identExpr' ? expr.exprKind.value.name : undefined;

export function constantOf({ exprKind }: Expr): string | undefined {
  const constant = exprKind.case === 'constExpr' ? exprKind.value.constantKind : undefined;
  return constant?.case === 'stringValue' || constant?.case === 'int64Value' ? `${constant.value}` : undefined;
}

/** `a.b[c]` as the root `a` and the keys `'b'` and `c`. */
export function chainOf(expr: Expr, keys: Expr[] = []): { root: Expr; keys: Expr[] } {
  const { case: kind, value } = expr.exprKind;
  if (kind === 'selectExpr' && !value.testOnly) return chainOf(value.operand as Expr, [string(value.field), ...keys]);
  if (kind === 'callExpr' && value.function === '_[_]')
    return chainOf(value.args[0] as Expr, [value.args[1] as Expr, ...keys]);
  return { root: expr, keys };
}

/** The keys of a node that is only a name with constant selectors. */
export function constantPathOf(expr: Expr): string[] | undefined {
  const { root, keys } = chainOf(expr);
  const path = [nameOf(root), ...keys.map(constantOf)];
  return path.includes(undefined) ? undefined : (path as string[]);
}

/** The parts of `list.sortBy(item, key)`, which the parser does not know as a loop. */
export function sortingIn({ function: name, target, args }: Kind<'callExpr'>) {
  const [item, key] = [nameOf(args[0]), args[1]];
  return name === 'sortBy' && target && item && key && args.length === 2 ? { target, item, key } : undefined;
}

/** `target.map(item, [key, item])`. */
function keyed({ target, item, key }: NonNullable<ReturnType<typeof sortingIn>>): Expr {
  const loop = parse(`list.map(${item}, [key, ${item}])`).expr as Expr;
  const parts = loop.exprKind.value as Kind<'comprehensionExpr'>;
  const added = ((parts.loopStep as Expr).exprKind.value as Kind<'callExpr'>).args[1] as Expr;
  const [pair] = (added.exprKind.value as Kind<'listExpr'>).elements as [Expr];
  (pair.exprKind.value as Kind<'listExpr'>).elements[0] = key;
  parts.iterRange = target;
  return loop;
}

export function rewrite(source: string): Rewritten {
  const found: Omit<Rewritten, 'expr'> = { paths: [], calls: [], memberships: [], loopDepth: 0 };
  const items: string[] = [];
  const parsed = parse(source);

  function visit(expr: Expr): Expr {
    const { case: kind, value } = expr.exprKind;
    switch (kind) {
      case 'constExpr':
        return value.constantKind.case === 'doubleValue' ? visitDouble(expr) : expr;
      case 'identExpr':
        return visitChain(expr, [], false);
      case 'selectExpr':
        return visitChain(value.operand as Expr, [string(value.field)], value.testOnly);
      case 'callExpr':
        return visitCall(expr, value);
      case 'comprehensionExpr':
        visitLoop(value);
        break;
      case 'listExpr':
        value.elements = value.elements.map(visit);
        break;
      case 'structExpr':
        if (value.messageName) found.calls.push({ name: `${value.messageName}{}`, method: false, args: [] });
        for (const entry of value.entries) {
          if (entry.keyKind.case === 'mapKey') entry.keyKind.value = visit(entry.keyKind.value);
          entry.value = visit(entry.value as Expr);
        }
    }
    return expr;
  }

  /** The parser has rounded the literal, so one that a double cannot hold is read again from the source. */
  function visitDouble(expr: Expr): Expr {
    const [numeral = ''] = DOUBLE.exec(source.slice(parsed.sourceInfo?.positions[`${expr.id}`])) ?? [];
    return typeof readNumber(numeral) === 'number' ? expr : call('double', string(numeral));
  }

  function visitChain(operand: Expr, last: Expr[], testOnly: boolean): Expr {
    const { root, keys } = chainOf(operand, last);
    const name = nameOf(root);
    const bound = name === undefined || name === ACCUMULATOR || items.includes(name);
    if (bound) {
      const start = name === undefined ? visit(root) : root;
      if (testOnly) return call('@has', start, list(keys.map(visit)));
      return keys.reduce((from, key) => call('@select', from, visit(key)), start);
    }
    if (TYPE_NAMES.has(name)) {
      const qualified = [name, ...keys.map(constantOf)].join('.');
      return node({ case: 'identExpr', value: { $typeName: 'cel.expr.Expr.Ident', name: qualified } });
    }
    const constants = [...keys.map(constantOf), undefined];
    found.paths.push([name, ...(constants.slice(0, constants.indexOf(undefined)) as string[])]);
    const read = call(testOnly ? '@present' : '@read', list([string(name), ...keys.map(visit)]));
    return name === NOW && keys.length === 0 ? call('@now', read) : read;
  }

  function visitCall(expr: Expr, value: Kind<'callExpr'>): Expr {
    const [first, second] = value.args as [Expr, Expr];
    if (value.function === '_[_]') return visitChain(expr, [], false);
    if (value.function === 'has' && !value.target && value.args.length === 1 && chainOf(first).keys.length > 0) {
      return visitChain(first, [], true);
    }
    if (value.function === '@in') {
      const [path, text] = [constantPathOf(second), constantOf(first)];
      if (path && text !== undefined) found.memberships.push({ path, text });
      const { root, keys } = chainOf(second);
      const headers =
        keys.length === 1 && startsAtHeaders([nameOf(root) ?? '', ...keys.map((key) => constantOf(key) ?? '')]);
      return headers ? visitChain(second, [first], true) : call('@among', visit(first), visit(second));
    }
    if (value.function === '_+_' && nameOf(first) === ACCUMULATOR && second.exprKind.case === 'listExpr') {
      return call('@append', visit(second.exprKind.value.elements[0] as Expr));
    }
    const sorting = sortingIn(value);
    if (sorting) return call('@sorted', visit(keyed(sorting)));
    const namespace = nameOf(value.target) ?? '';
    if (NAMESPACES.includes(namespace) && !items.includes(namespace)) {
      value.function = `${namespace}.${value.function}`;
      value.target = undefined;
    }
    found.calls.push({ name: value.function, method: value.target !== undefined, args: value.args });
    value.target &&= visit(value.target);
    value.args = value.args.map(visit);
    return expr;
  }

  function visitLoop(loop: Kind<'comprehensionExpr'>): void {
    loop.iterRange = visit(loop.iterRange as Expr);
    found.loopDepth = Math.max(found.loopDepth, items.push(loop.iterVar));
    loop.loopStep = visit(loop.loopStep as Expr);
    items.pop();
  }

  const expr = visit(parsed.expr as Expr);
  return { expr, ...found };
}
