import type { Entry } from '../contract/catalog/entry.ts';
import { countIn, FIELDS } from './index/page.ts';
import type { IndexView } from './index/view.ts';
import type { Command } from './text/command.ts';
import { type IdMeaning, readId } from './text/id.ts';
import { synonymsOf } from './text/synonyms.ts';

/**
 * In an API, dozens of operations have the word "issue", and the one that closes an issue does not have "close". So
 * a command is also held against each id, which says what kind of operation it is, and on what.
 */

/** For the command's very verb, in an id or a trigger. The kind of operation that the verb stands for fits by 1. */
const OWN_VERB_FIT = 1.2;
/** For an operation of the wrong kind, which still has the right object. */
const LEAST_FIT = 0.15;
const NEAR_WORD = 0.8;
/** For a word of the object that is not in the id, but elsewhere, as a param is in "change a customer's email". */
const MENTIONED = 0.5;
const TRIGGERS = FIELDS.indexOf('trigger');

const ids = new WeakMap<Entry, IdMeaning>();

/** How well each candidate does what the command says. The candidates come best first. */
export function commandFits(view: IndexView, command: Command, candidates: number[]): [at: number, fit: number][] {
  const { verb, object, phrase } = command;
  const words = new Map([...object.keys(), ...(verb ? [verb] : [])].map((word) => [word, countsOf(view, word)]));
  const phrases = phrase ? countsOf(view, phrase) : undefined;
  const isInTriggers = (at: number, counts?: Map<number, number>): boolean =>
    countIn(counts?.get(at) ?? 0, TRIGGERS) > 0;

  // An author's triggers say more than can be read from an id.
  const taught = [...words.values()].filter((counts) => isInTriggers(candidates[0] as number, counts));
  if (taught.length > words.size / 2) return [];
  return candidates.map((at) => {
    if (isInTriggers(at, phrases) && [...words.values()].every((counts) => counts.has(at))) return [at, OWN_VERB_FIT];
    const entry = view.entries[at] as Entry;
    const id = ids.get(entry) ?? readId(entry);
    ids.set(entry, id);
    let [asked, found] = [0, 0];
    for (const [word, weight] of object) {
      const named = Math.max(0, ...[...id.nouns.keys()].map((noun) => likeness(word, noun)));
      asked += weight;
      found += weight * Math.max(named, words.get(word)?.has(at) ? MENTIONED : 0);
    }
    return [at, found && (idFit(command, id) * found) / asked];
  });
}

function countsOf(view: IndexView, term: string): Map<number, number> {
  const postings = view.postings(term);
  const counts = new Map<number, number>();
  for (let n = 0; n < postings.length; n += 2) counts.set(postings[n] as number, postings[n + 1] as number);
  return counts;
}

/** Whether it is the right kind of operation, times the share of the id that the command accounts for. */
function idFit({ verb, mayBeNoun, meaning, object }: Command, { operation, nouns }: IdMeaning): number {
  // "File an issue" does not ask for `createIssueFile`.
  const isVerbSought = verb && !(mayBeNoun && operation);
  let [named, ownVerb] = [0, 0];
  for (const [noun, share] of nouns) {
    const asVerb = isVerbSought ? likeness(verb, noun) : 0;
    ownVerb = Math.max(ownVerb, asVerb);
    named += share * Math.max(asVerb, ...[...object.keys()].map((word) => likeness(word, noun)));
  }
  // "Comment on an issue" asks for `createComment`, but not for `deleteComment`.
  const byVerb = !operation || operation === 'create' ? ownVerb * OWN_VERB_FIT : 0;
  return Math.max(byVerb, (operation && meaning[operation]) ?? 0, LEAST_FIT) * named;
}

/** Ids shorten words, as "org" does, and "hook". */
function likeness(word: string, noun: string): number {
  if (word === noun) return 1;
  const isShortened = (noun.length >= 3 && word.startsWith(noun)) || (noun.length >= 4 && word.endsWith(noun));
  return isShortened || synonymsOf(word).has(noun) ? NEAR_WORD : 0;
}
