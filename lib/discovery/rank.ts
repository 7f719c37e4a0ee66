import { commandFits } from './commands.ts';
import type { IndexView } from './index/view.ts';
import { highest, lexicalScores, type Match, matchesOf } from './lexical.ts';
import { readCommand } from './text/command.ts';
import { avoidTermOf, idTermOf, isIdTerm } from './text/terms.ts';

// An operation that fits a command fully gains twice the best score of words. One that half fits gains far less.
const COMMAND = { candidates: 500, bonus: 2, power: 1.5 };
const LOWEST_AVOID_FACTOR = 0.1;

/** Arrays and keys go by the abilities' positions in the view. */
export type Ranking = {
  scores: Float64Array;
  matches: Match[];
  /** What each ability gained by being the operation that a command asks for. */
  commanded: Map<number, number>;
  avoided: Map<number, { phrase: number; factor: number }>;
  exact: Set<number>;
};

/** `addMeaning` raises the scores of words in place. */
export function rank(view: IndexView, text: string, addMeaning?: (scores: Float64Array) => void): Ranking {
  const matches = matchesOf(view, text);
  const scores = lexicalScores(view, matches);
  const namesAnId = matches.some(({ term, postings }) => isIdTerm(term) && postings.length > 0);
  const command = namesAnId ? undefined : readCommand(text);
  const best = highest(scores);
  const fits = command ? commandFits(view, command, bestOf(scores, COMMAND.candidates)) : [];
  const commanded = new Map(fits.map(([at, fit]) => [at, best * COMMAND.bonus * fit ** COMMAND.power]));
  for (const [at, gain] of commanded) scores[at] = (scores[at] as number) + gain;
  addMeaning?.(scores);
  const avoided = avoidance(view, matches);
  for (const [at, { factor }] of avoided) scores[at] = (scores[at] as number) * factor;

  const exact = new Set(view.postings(idTermOf(text)).filter((_, at) => at % 2 === 0));
  const top = exact.size > 0 ? highest(scores) : 0;
  for (const at of exact) {
    scores[at] = top + (view.cards[at]?.id === text.trim() ? 2 : 1);
    avoided.delete(at);
  }
  return { scores, matches, commanded, avoided, exact };
}

/** The abilities of which one `avoid_when` phrase holds more of the query than all their own text does. */
function avoidance(view: IndexView, matches: Match[]): Ranking['avoided'] {
  if (!view.mayAvoid) return new Map();
  const stated = matches.filter(({ kind }) => kind !== 'guess');
  const against = new Map<number, number[]>();
  for (const { term, worth } of stated) {
    const postings = view.postings(avoidTermOf(term));
    for (let n = 0; n < postings.length; n += 2) {
      const [at, phrase] = [postings[n] as number, postings[n + 1] as number];
      const phrases = against.get(at) ?? [];
      phrases[phrase] = (phrases[phrase] ?? 0) + worth;
      against.set(at, phrases);
    }
  }
  const avoided: Ranking['avoided'] = new Map();
  if (against.size === 0) return avoided;
  const own = new Float64Array(view.cards.length);
  for (const { postings, worth } of stated) {
    for (let n = 0; n < postings.length; n += 2) {
      const at = postings[n] as number;
      own[at] = (own[at] as number) + worth;
    }
  }
  for (const [at, phrases] of against) {
    const most = phrases.reduce((a, b) => Math.max(a, b));
    const factor = Math.max(((own[at] as number) / most) ** 2, LOWEST_AVOID_FACTOR);
    if (factor < 1) avoided.set(at, { phrase: phrases.indexOf(most), factor });
  }
  return avoided;
}

/** The positions of the `count` best that match at all. Equals stay in the order of ids. */
export function bestOf(scores: Float64Array, count: number): number[] {
  let best: number[] = [];
  let bar = 0;
  const trim = (): number[] => best.sort((a, b) => (scores[b] as number) - (scores[a] as number)).slice(0, count);
  for (let at = 0; at < scores.length; at++) {
    if ((scores[at] as number) <= bar || best.push(at) < 2 * count) continue;
    best = trim();
    bar = scores[best.at(-1) as number] as number;
  }
  return trim();
}
