import { isObject, type Json, structureIn } from '../../base/json.ts';
import { scanJson } from '../../base/json-scan.ts';
import { MASK } from '../../contract/catalog/redaction.ts';
import { LIMITS } from '../../contract/limits.ts';
import { leavesOf } from './values.ts';

/** Finds the fields that rules name, by the end of their path. A path holds names in lower case. */

type FieldRule = 'mask' | 'omit';
/** Fields by their last name, and under each by the name before it, so that no number of them slows a look-up. */
export type Fields = Map<string, { rule?: FieldRule; before?: Fields }>;

function add(fields: Fields, names: string[], rule: FieldRule): void {
  let node: { rule?: FieldRule; before?: Fields } = { before: fields };
  for (const name of names.toReversed()) {
    node.before ??= new Map();
    if (!node.before.has(name)) node.before.set(name, {});
    node = node.before.get(name) as typeof node;
  }
  node.rule ??= rule;
}

export function fieldsOf(masked: string[], omitted: string[] = []): Fields {
  const fields: Fields = new Map();
  for (const [names, rule] of [[omitted, 'omit'] as const, [masked, 'mask'] as const]) {
    for (const name of names.map((one) => one.toLowerCase())) {
      // A key may have dots of its own.
      add(fields, [name], rule);
      if (name.includes('.')) add(fields, name.split('.'), rule);
    }
  }
  return fields;
}

/** A field that is both masked and left out is left out. */
export function ruleForField(fields: Fields, path: string[], name: string): FieldRule | undefined {
  let rule: FieldRule | undefined;
  let at = path.length;
  for (let node = fields.get(name); node && rule !== 'omit'; node = node.before?.get(path[--at] as string)) {
    rule = node.rule ?? rule;
  }
  return rule;
}

/** JSON in a text in JSON is read this many times over. Each time may read the whole text again. */
const MOST_WRAPPINGS = 4;

/**
 * A text may hold JSON, as an MCP tool's does. `wrappings` counts the texts that this one is inside. JSON that is past
 * a limit may hold any field, so it reads as the mask.
 */
export function jsonIn(text: string, wrappings = 0): Json | undefined {
  const first = text[0] ?? '';
  if (first > ' ' && first !== '[' && first !== '{') return undefined;
  if (!/^\s*[[{]/.test(text) || scanJson(text).faultAt !== undefined) return undefined;
  return (wrappings < MOST_WRAPPINGS && structureIn(text, LIMITS.nesting)) || MASK;
}

export function valuesNamed(whole: Json, fields: Fields): Set<string> {
  const found = new Set<string>();
  const path: string[] = [];
  function visit(value: Json | undefined, wrappings: number): void {
    if (typeof value === 'string') {
      const inner = jsonIn(value, wrappings);
      if (inner !== undefined && inner !== MASK) visit(inner, wrappings + 1);
    } else if (Array.isArray(value)) for (const item of value) visit(item, wrappings);
    else if (isObject(value)) {
      for (const key in value) {
        const name = key.toLowerCase();
        if (ruleForField(fields, path, name)) leavesOf(value[key], found);
        else {
          path.push(name);
          visit(value[key], wrappings);
          path.pop();
        }
      }
    }
  }
  if (fields.size > 0) visit(whole, 0);
  return found;
}
