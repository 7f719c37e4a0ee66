import { isObject, type Json } from '../contract/json.ts';

/** The names that an expression may use: params, caller, action, output, response and so on. */
export type Scope = Record<string, Json | undefined>;

export type Key = string | number;

/** Bare names that mean something to CEL itself. */
export const TYPE_NAMES = new Set('bool bytes double google int list map null_type string type uint'.split(' '));
const RESERVED = new Set(
  'as break const continue else for function if import let loop namespace package return var void while'.split(' '),
);

const NAME = String.raw`(?!(?:true|false|null|in)\b)[A-Za-z_]\w*`;
const STEP = String.raw`\.(${NAME})|\[(0|[1-9]\d{0,8})\]|\['([^'\\\r\n]*)'\]|\["([^"\\\r\n]*)"\]`;
const PLAIN = new RegExp(String.raw`^[ \t\r\n]*(${NAME})((?:${STEP})*)[ \t\r\n]*$`);
const STEPS = new RegExp(STEP, 'g');

/** The keys of an expression that is only a path, such as `a.b['x-y'][0]`. */
export function plainPath(expression: string): Key[] | undefined {
  const [, root, steps = ''] = PLAIN.exec(expression) ?? [];
  if (root === undefined || TYPE_NAMES.has(root) || RESERVED.has(root)) return undefined;
  const keys = [...steps.matchAll(STEPS)].map(
    ([, name, index, single, double]) => name ?? single ?? double ?? Number(index),
  );
  return [root, ...keys];
}

/** `id` for `params.id`, and nothing for any other expression. */
export function paramNameOf(expression: string): string | undefined {
  const path = plainPath(expression);
  return path?.length === 2 && path[0] === 'params' ? `${path[1]}` : undefined;
}

/** The value at a path, by own keys only; undefined when any step of it is missing. */
export function readPath(scope: Scope, path: readonly Key[]): Json | undefined {
  let value = scope as Json | undefined;
  for (let i = 0; i < path.length; i++) {
    const key = path[i] as Key;
    if (typeof key === 'number') {
      value = Array.isArray(value) ? value[key] : undefined;
    } else {
      const name = i === 2 && startsAtHeaders(path) ? key.toLowerCase() : key;
      value = isObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
    }
  }
  return value;
}

export function startsAtHeaders(path: readonly Key[]): boolean {
  return path[0] === 'response' && path[1] === 'headers';
}

export function showPath([root, ...keys]: readonly Key[]): string {
  const steps = keys.map((key) => (/^[A-Za-z_]\w*$/.test(`${key}`) ? `.${key}` : `[${JSON.stringify(key)}]`));
  return `${root}${steps.join('')}`;
}

/** The result of an expression that names a missing path. */
export class Absent {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }
}

export type Program = (scope: Scope) => Json | Absent;
