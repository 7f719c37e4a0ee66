import { type Json, type JsonObject, setOwn } from './json.ts';

/** Edits that copy only what they change. A second copy of a large reply would not fit a function's memory. */

/** The list itself if `edit` changes none of its items. */
export function editItems(list: Json[], edit: (item: Json, index: number) => Json): Json[] {
  let edited = list;
  for (let at = 0; at < list.length; at++) {
    const item = edit(list[at] as Json, at);
    if (item === list[at]) continue;
    if (edited === list) edited = list.slice();
    edited[at] = item;
  }
  return edited;
}

/** The object itself if nothing changes. `edit` leaves a member out by giving nothing. */
export function editMembers(
  object: JsonObject,
  edit: (member: Json, key: string) => Json | undefined,
  rename: (key: string, index: number) => string = (key) => key,
): JsonObject {
  const keys = Object.keys(object);
  let edited = object;
  // While only values change, a plain copy will do, which for a small object is half the size of one built key by key.
  let rebuilt = false;
  for (let at = 0; at < keys.length; at++) {
    const key = keys[at] as string;
    const before = object[key];
    const member = before === undefined ? before : edit(before, key);
    const name = rename(key, at);
    if (!rebuilt && member === before && name === key) continue;
    if (!rebuilt && (member === undefined || name !== key)) {
      const earlier = edited;
      [edited, rebuilt] = [{}, true];
      for (const kept of keys.slice(0, at)) setOwn(edited, kept, earlier[kept] as Json);
    } else if (edited === object) edited = { ...object };
    if (member !== undefined) setOwn(edited, name, member);
  }
  return edited;
}
