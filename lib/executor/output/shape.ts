import { isObject, type Json, type JsonObject } from '../../base/json.ts';
import { isNumeric } from '../../base/numbers.ts';
import { clip } from '../../base/text.ts';

/** An output's structure in a line, such as `{items: [{id: number, note?: string|null}]}`, for writing a `select`. */

const SAMPLES = 50;
const MOST_KEYS = 40;
const DEEPEST = 6;

const NAME = /^[A-Za-z_]\w*$/;

/** Spread over the whole list, since its first items are often alike. */
function sample<T>(items: T[]): T[] {
  if (items.length <= SAMPLES) return items;
  return Array.from({ length: SAMPLES }, (_, at) => items[Math.floor((at * (items.length - 1)) / (SAMPLES - 1))] as T);
}

function ofObjects(objects: JsonObject[], depth: number): string {
  const keys = new Set<string>();
  for (const object of objects) for (const key of Object.keys(object).slice(0, MOST_KEYS + 1)) keys.add(key);
  const members = [...keys].slice(0, MOST_KEYS).map((key) => {
    const values = objects.filter((object) => Object.hasOwn(object, key)).map((object) => object[key] as Json);
    const name = NAME.test(key) ? key : JSON.stringify(key);
    return `${name}${values.length < objects.length ? '?' : ''}: ${ofValues(values, depth - 1)}`;
  });
  return `{${[...members, ...(keys.size > MOST_KEYS ? ['…'] : [])].join(', ')}}`;
}

function ofValues(values: Json[], depth: number): string {
  const [lists, objects] = [values.filter((value) => Array.isArray(value)), values.filter(isObject)];
  const kinds = values
    .filter((value) => !Array.isArray(value) && !isObject(value))
    .map((value): string => (value === null ? 'null' : isNumeric(value) ? 'number' : typeof value));
  if (lists.length > 0) kinds.unshift(`[${ofValues(sample(lists.flatMap(sample)), depth)}]`);
  if (objects.length > 0) kinds.unshift(depth > 0 ? ofObjects(objects, depth) : '{…}');
  return [...new Set(kinds)].join('|');
}

/** As deep as fits in `characters`. */
export function shapeOf(output: Json, characters: number): string {
  let shape = '';
  for (let depth = 1; depth <= DEEPEST; depth++) {
    const deeper = ofValues([output], depth);
    if (deeper.length > characters) return shape || clip(deeper, characters);
    if (deeper === shape) break;
    shape = deeper;
  }
  return shape;
}
