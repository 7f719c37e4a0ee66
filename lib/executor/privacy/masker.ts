import { isObject, type Json, type JsonObject } from '../../base/json.ts';
import type { Privacy } from '../../ledger/action.ts';
import { detect } from './detectors.ts';
import { type Fields, fieldsOf, jsonIn, valuesNamed } from './fields.ts';
import { type Finder, finderOf } from './finder.ts';
import { labelFinderOf, mentions } from './labels.ts';
import { type MaskedLists, mask } from './mask.ts';
import { maskFound, type Search } from './spans.ts';
import { sentSpellingsOf } from './spellings.ts';
import { SHORTEST_MATCH } from './values.ts';

/** Applies an action's privacy rules to whatever is to be shown of it. A value must not change once it is given. */
export type Masker = {
  text(text: string): string;
  /** Masks every named field, known value and detected value. */
  json(value: Json): Json;
  /** The same, and also the fields of a system's reply that the named ones are made from. */
  response(value: Json): Json;
  /** The same, and also the sensitive params. */
  params(value: Json): Json;
  /** The same, but a `visible_to` field is left out, or shown if the viewer holds its permission. */
  output(value: Json, holds?: (permission: string) => boolean): Json;
  /** From now on a text is masked where it repeats a named field of this reply, even one that the output leaves out. */
  learn(response: JsonObject): void;
  /** The named fields of the reply that it has learnt, and the start of what its detectors have found so far. */
  found(): Iterable<string>;
};

/** A hidden value that is only a word is no reason to rename a field that has the word in its name. */
const WORD = /^[A-Za-z_]+$/;
/** More than a task remembers of one action. */
const MOST_DETECTED = 10_000;

const namesIn = (value: Json): string[] =>
  Array.isArray(value) ? value.flatMap(namesIn) : isObject(value) ? Object.keys(value) : [];

/** `values` are hidden besides those that the rules hold. */
export function maskerOf(privacy: Privacy, values: Iterable<string> = []): Masker {
  const { sensitive = [], fields = [], sources = [], detectors = [], visible_to = [] } = privacy;
  const named = [...fields, ...visible_to.map(([field]) => field)];
  const findKnown = finderOf([...(privacy.values ?? []), ...values], sentSpellingsOf);
  const detected = new Set<string>();
  let reply: { response: JsonObject; values: Set<string>; find: Finder; unquotable?: string } | undefined;

  /** `repeats` find what named fields hold, which a note, a message or a key may repeat. */
  const searchOf =
    (least: number, repeats: Finder[], known = findKnown): Search =>
    (text, found) => {
      known(text, least, found);
      for (const find of repeats) find(text, SHORTEST_MATCH, found);
      if (detectors.length === 0) return;
      detect(detectors, text, (start, end) => {
        if (detected.size < MOST_DETECTED) detected.add(text.slice(start, end));
        found(start, end);
      });
    };

  /** `findLearnt` is for what the reply's named fields hold. */
  function apply(value: Json, rules: Fields, isParams: boolean, findLearnt = reply?.find, lists?: MaskedLists): Json {
    const least = isParams ? 1 : SHORTEST_MATCH;
    const repeats = findLearnt ? [findLearnt] : [];
    const learnt = findLearnt === reply?.find ? reply : undefined;
    const own = learnt && value === learnt.response.body && sources.length === 0 ? [] : [...valuesNamed(value, rules)];
    const addsValues = own.some((one) => !learnt?.values.has(one));
    if (addsValues) repeats.push(finderOf(own));
    const beyondWords: Finder = (key, shortest, found) => {
      for (const find of [findKnown, ...repeats]) {
        find(key, shortest, (start, end) => WORD.test(key.slice(start, end)) || found(start, end));
      }
    };
    const findLabel = labelFinderOf(isParams ? new Map() : rules);
    return mask(value, {
      fields: rules,
      labelledFrom: (text) => (text === reply?.unquotable ? 0 : findLabel(text)),
      phones: detectors.includes('phone'),
      inText: searchOf(least, repeats),
      inNumber: searchOf(least, []),
      inKey: searchOf(SHORTEST_MATCH, [], beyondWords),
      lists: addsValues ? undefined : lists,
    });
  }

  // The trail, the summary, the evidence and the output each ask for the same reply, often under the same rules.
  const done = new Map<string, { results: Map<Json, Json>; lists: MaskedLists }>();
  function applyOnce(value: Json, masked: string[], omitted: string[] = []): Json {
    const rules = JSON.stringify([[...new Set(masked)], omitted]);
    const { results, lists } = done.get(rules) ?? { results: new Map(), lists: new Map() };
    done.set(rules, { results, lists });
    if (!results.has(value)) results.set(value, apply(value, fieldsOf(masked, omitted), false, reply?.find, lists));
    return results.get(value) as Json;
  }

  /** The fields that the viewer holds are shown, so only the reply's other values are looked for. */
  function outputForHolder(value: Json, withheld: string[]): Json {
    const learnt = reply && value !== reply.response.body ? [...reply.values] : [];
    const inOutput = valuesNamed(value, fieldsOf(learnt.length > 0 ? named : []));
    const others = learnt.filter((one) => !inOutput.has(one));
    return apply(value, fieldsOf(fields, withheld), false, finderOf(others));
  }

  return {
    text: (text) => maskFound(text, searchOf(1, reply ? [reply.find] : [])),
    json: (value) => applyOnce(value, named),
    response: (value) => applyOnce(value, [...named, ...sources]),
    params: (value) => apply(value, fieldsOf([...named, ...(privacy.all_params ? namesIn(value) : sensitive)]), true),
    output(value, holds = () => false) {
      const withheld = visible_to.filter(([, permission]) => !holds(permission)).map(([field]) => field);
      return withheld.length < visible_to.length
        ? outputForHolder(value, withheld)
        : applyOnce(value, fields, withheld);
    },
    learn(response) {
      if (named.length === 0 || reply?.response === response) return;
      const held = valuesNamed([response.body ?? null, response.headers ?? null], fieldsOf(named));
      const { status, body } = response;
      // An error in free text may put a field's value anywhere around its name.
      const isFreeText = Number(status) >= 300 && typeof body === 'string' && jsonIn(body) === undefined;
      const unquotable = isFreeText && mentions(body, fieldsOf([...named, ...sources])) ? body : undefined;
      reply = { response, values: held, find: finderOf(held), unquotable };
      done.clear();
    },
    *found() {
      yield* reply?.values ?? [];
      yield* detected;
    },
  };
}
