import { bytesOf, isContainer, isObject, type Json } from '../../base/json.ts';
import { pointerTo } from '../../base/json-pointer.ts';
import type { Omission } from '../../contract/api/replies/reply.ts';

export type Truncated = { value: Json; omitted: Omission[] };

// A member with fewer bytes than this would show nothing useful.
const LEAST_SHARE = 64;
const MOST_OMISSIONS = 8;
/** Text that takes one byte a character in JSON. */
const AS_IT_IS = /^[ !#-[\]-~]*$/;

/** The size of a value as JSON, or some larger figure than `cap` once it is known to pass that. */
export function sizeOf(value: Json, cap: number): number {
  if (typeof value === 'string' && value.length > cap) return cap + 1;
  if (typeof value === 'string' && AS_IT_IS.test(value)) return value.length + 2;
  if (Number.isFinite(value)) return `${value}`.length;
  if (!isContainer(value)) return bytesOf(value);
  let size = 1;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && size <= cap; index++)
      size += sizeOf(value[index] as Json, cap - size) + 1;
  } else {
    for (const key in value) {
      size += sizeOf(key, cap) + sizeOf(value[key] as Json, cap - size) + 2;
      if (size > cap) break;
    }
  }
  return Math.max(size, 2);
}

/** Fits a value into `budget` bytes, keeping an object's small members and sharing the rest among its large ones. */
export function truncateJson(value: Json, budget: number): Truncated {
  const shared = truncateAt(value, budget, '', true);
  return shared.omitted.length <= MOST_OMISSIONS ? shared : truncateAt(value, budget, '', false);
}

function truncateAt(value: Json, budget: number, path: string, sharing: boolean): Truncated {
  if (typeof value !== 'string' && !isContainer(value)) return { value, omitted: [] };
  if (sizeOf(value, budget) <= budget) return { value, omitted: [] };
  const shared = sharing && isObject(value) && shareBudget(value, budget, path);
  if (shared) return shared;
  const { value: shown, unit, count, total, omitted } = page(value, budget, path, 0, Infinity, sharing);
  return { value: shown, omitted: count < total ? [{ path, unit, shown: count, total }, ...omitted] : omitted };
}

function shareBudget(object: Record<string, Json>, budget: number, path: string): Truncated | undefined {
  const keys = Object.keys(object);
  if (keys.length > budget / 6) return undefined;
  let bytesLeft = budget - 1 - keys.reduce((sum, key) => sum + sizeOf(key, budget) + 2, 0);
  const bySize = keys
    .map((key) => ({ key, size: sizeOf(object[key] as Json, budget) }))
    .sort((a, b) => a.size - b.size);
  const truncated = new Map<string, Truncated>();
  for (const [index, { key, size }] of bySize.entries()) {
    const fair = Math.floor(bytesLeft / (keys.length - index));
    if (size > fair && fair < LEAST_SHARE) return undefined;
    const member = truncateAt(object[key] as Json, fair, pointerTo(path, key), true);
    truncated.set(key, member);
    bytesLeft -= sizeOf(member.value, budget);
  }
  const members = keys.map((key) => [key, truncated.get(key) as Truncated] as const);
  return {
    value: Object.fromEntries(members.map(([key, { value }]) => [key, value])),
    omitted: members.flatMap(([, { omitted }]) => omitted),
  };
}

export type Page = Truncated & { unit: Omission['unit']; count: number; total: number };

/** The items, keys or characters from `offset` that fit. A first member that is too large by itself is cut. */
export function page(
  value: string | Json[] | Record<string, Json>,
  budget: number,
  path: string,
  offset: number,
  limit: number,
  sharing = false,
): Page {
  if (typeof value === 'string') {
    const text = prefix(value.slice(offset, offset + Math.min(budget, limit) + 1), budget, limit);
    return { value: text, unit: 'characters', count: text.length, total: value.length, omitted: [] };
  }
  const keys = Array.isArray(value) ? undefined : Object.keys(value);
  const total = keys?.length ?? (value as Json[]).length;
  const members: [string | number, Json][] = [];
  let omitted: Omission[] = [];
  let bytesLeft = budget - 1;
  for (let index = offset; index < total && members.length < limit; index++) {
    const key = keys?.[index] ?? index;
    const member = (value as Record<string | number, Json>)[key] as Json;
    const label = keys ? sizeOf(key, budget) + 2 : 1;
    const size = label + sizeOf(member, bytesLeft);
    if (size <= bytesLeft) {
      members.push([key, member]);
      bytesLeft -= size;
      continue;
    }
    if (members.length === 0 && bytesLeft - label >= 2) {
      const first = truncateAt(member, bytesLeft - label, pointerTo(path, key), sharing);
      if (first.omitted.length > 0) members.push([key, first.value]);
      omitted = first.omitted;
    }
    break;
  }
  const shown = keys ? Object.fromEntries(members) : members.map(([, member]) => member);
  return { value: shown, unit: keys ? 'keys' : 'items', count: members.length, total, omitted };
}

function prefix(text: string, budget: number, limit: number): string {
  let size = 2;
  let length = 0;
  for (const character of text) {
    size += bytesOf(character) - 2;
    if (size > budget || length >= limit) break;
    length += character.length;
  }
  return text.slice(0, length);
}
