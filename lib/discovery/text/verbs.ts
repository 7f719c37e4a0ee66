import { stem } from 'porter2';

/** What everyday verbs ask of an API, and the few verbs in which APIs name their operations. A model wrote the lists. */

export type Operation = 'create' | 'update' | 'delete' | 'get' | 'list';

/** From 0 to 1: how likely each kind of operation is the one that is meant. */
export type Meaning = Partial<Record<Operation, number>>;

const byStem = <T>(rows: [words: string, value: T][]): Map<string, T> =>
  new Map(rows.flatMap(([words, value]) => words.split(/\s+/).map((word): [string, T] => [stem(word), value])));

const IN_IDS = byStem<Operation>([
  ['create add insert new post', 'create'],
  ['update edit patch put modify replace change set', 'update'],
  ['delete remove destroy', 'delete'],
  ['get read show retrieve fetch describe', 'get'],
  ['list search find', 'list'],
]);

/** As often nouns or adjectives, as in "file size" and "open orders". An underscore joins a verb of several words. */
const AMBIGUOUS = 'open file issue log record report post place book draft schedule request order';

const IN_QUERIES = byStem<Meaning>([
  [
    `${AMBIGUOUS} create add make new raise start begin launch submit send write compose register insert generate
    invite give grant run publish upload set_up sign_up spin_up`,
    { create: 1, update: 0.3 },
  ],
  [
    `update edit change modify alter amend adjust correct fix set rename move mark reopen assign reassign unassign
    reschedule resolve approve reject accept decline complete finish archive enable disable activate deactivate pause
    resume suspend hide turn_on turn_off switch_on switch_off`,
    { update: 1 },
  ],
  ['close void', { update: 1, delete: 0.7 }],
  ['cancel stop end terminate abort withdraw unsubscribe', { delete: 1, update: 0.7 }],
  [
    'delete remove erase discard drop destroy revoke clear purge wipe kill kick trash take take_down get_rid',
    { delete: 1 },
  ],
  ['get show see view read display fetch retrieve describe inspect check look look_up', { get: 1, list: 0.7 }],
  ['list find search browse locate look_for what which who', { list: 1, get: 0.7 }],
]);

/** A verb that no list has, such as "label", most likely changes something, or adds the thing that it names. */
export const OTHER_VERB: Meaning = { update: 0.6, create: 0.4 };

const ambiguous = new Set(AMBIGUOUS.split(' ').map(stem));

export function operationNamedBy(wordStem: string): Operation | undefined {
  return IN_IDS.get(wordStem);
}

export function meaningOf(verb: string): Meaning | undefined {
  return IN_QUERIES.get(stem(verb));
}

export function isAmbiguous(verb: string): boolean {
  return ambiguous.has(stem(verb));
}
