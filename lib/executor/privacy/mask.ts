import { isObject, type Json, stringifyJson } from '../../base/json.ts';
import { editItems, editMembers } from '../../base/json-edit.ts';
import { MASK } from '../../contract/catalog/redaction.ts';
import { isBarePhone, PHONE_KEY } from './detectors.ts';
import { type Fields, jsonIn, ruleForField } from './fields.ts';
import { maskFound, type Search } from './spans.ts';

/** One walk over a value that masks it. Whatever has nothing to mask is shared with the original. */

export type Masking = {
  fields: Fields;
  /** Whether bare digits are masked under a key that is named for a phone. */
  phones: boolean;
  /** Where a text that is not JSON starts to give a named field. From there on it is masked. */
  labelledFrom?: (text: string) => number | undefined;
  inText: Search;
  inNumber: Search;
  inKey: Search;
  /** The long lists that earlier walks have masked in the same way. An output often has its reply's list as it is. */
  lists?: MaskedLists;
};

/** `place` is what else than the list its masking depends on. */
export type MaskedLists = Map<Json[], { place: string; shown: Json[] }>;
const LONG_LIST = 20;

/** What a key says by itself, which the items of a list need not each find out. */
type Key = { name: string; shown: string; phone: boolean };
const MOST_KEYS_KEPT = 1000;

export function mask(whole: Json, { fields, phones, labelledFrom, inText, inNumber, inKey, lists }: Masking): Json {
  const path: string[] = [];
  const keys = new Map<string, Key>();
  const goesByPath = [...fields.values()].some(({ before }) => before);
  let wrappings = 0;

  function readKey(key: string): Key {
    let read = keys.get(key);
    if (!read) {
      const name = key.toLowerCase();
      read = { name, shown: maskFound(key, inKey), phone: phones && PHONE_KEY.test(name) };
      if (keys.size === MOST_KEYS_KEPT) keys.clear();
      keys.set(key, read);
    }
    return read;
  }

  function showKey(key: string, index: number): string {
    const { shown } = readKey(key);
    // Keys that are personal data must stay apart once they are masked.
    return shown === key ? key : `${shown} ${index + 1}`;
  }

  function walkMember(member: Json, key: string): Json | undefined {
    const { name, phone } = readKey(key);
    const rule = ruleForField(fields, path, name);
    if (rule) return rule === 'mask' ? MASK : undefined;
    path.push(name);
    const shown = walk(member, phone);
    path.pop();
    return shown;
  }

  function walkText(text: string, phone: boolean): string {
    const inner = jsonIn(text, wrappings);
    if (inner === MASK) return MASK;
    const from = inner === undefined ? labelledFrom?.(text) : undefined;
    if (from !== undefined && from < text.length) {
      return maskFound(text, (_, found) => {
        inText(text, found);
        found(from, text.length);
      });
    }
    wrappings++;
    const shown = inner && walk(inner, phone);
    wrappings--;
    return shown === inner ? maskFound(text, inText) : stringifyJson(shown);
  }

  function walkList(list: Json[], phone: boolean): Json[] {
    const place = list.length >= LONG_LIST && wrappings === 0 && JSON.stringify([phone, goesByPath && path]);
    const known = lists?.get(list);
    if (known?.place === place) return known.shown;
    const shown = editItems(list, (item) => walk(item, phone));
    if (place) lists?.set(list, { place, shown });
    return shown;
  }

  function walk(value: Json, phone: boolean): Json {
    if (Array.isArray(value)) return walkList(value, phone);
    if (value === null || typeof value === 'boolean') return value;
    if (isObject(value)) return editMembers(value, walkMember, showKey);
    const written = `${value}`;
    if (phone && isBarePhone(written)) return MASK;
    if (typeof value === 'string') return walkText(value, phone);
    return maskFound(written, inNumber) === written ? value : MASK;
  }

  return walk(whole, false);
}
