import { RE2JS, RE2JSException } from 're2js';
import { PatternError, type Range, type Token, tokenize } from './pattern-syntax.ts';

/** `cost` is in steps for each character; `sample` is a guess at matching text, with repeats of about `stretch`. */
export type Pattern = { test(text: string): boolean; cost: number; sample(stretch: number): string };

const MAX_SOURCE = 10_000;

/** Runs an ECMA-262 pattern in linear time. Throws a PatternError for one that RE2 cannot run with the same meaning. */
export function compilePattern(source: string): Pattern {
  if (source.length > MAX_SOURCE) throw new PatternError(`is longer than ${MAX_SOURCE} characters`);
  const tokens = tokenize(source);
  try {
    const regex = RE2JS.compile(tokens.map(toRe2).join(''));
    return {
      test: (text) => regex.test(text),
      cost: 1 + overlap(tokens) / 16,
      sample: (stretch) => sample(tokens, stretch),
    };
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    throw new PatternError(
      error.message.includes('repeat count')
        ? 'repeats something more than 1000 times, which RE2 cannot run; use + or * with a maximum length'
        : `cannot be run by RE2 (${error.message.split(': ')[1]})`,
    );
  }
}

/** Roughly how many matches can be under way at once: a counted repeat that may start anywhere holds one per count. */
function overlap(tokens: Token[]): number {
  let floating = !(tokens[0] && 'mark' in tokens[0] && tokens[0].mark === '^');
  let total = 0;
  for (const token of tokens) {
    if (!('min' in token)) continue;
    if (floating) total += token.max === Infinity ? token.min : token.max;
    floating ||= token.max === Infinity;
  }
  return total;
}

function toRe2(token: Token): string {
  if ('mark' in token) return token.mark === '(' ? '(?:' : token.mark;
  if ('min' in token) return `{${token.min},${token.max === Infinity ? '' : token.max}}`;
  const ranges = token.set.map(([first, last]) => `\\x{${first.toString(16)}}-\\x{${last.toString(16)}}`);
  return ranges.length > 0 ? `[${ranges.join('')}]` : '[^\\x{0}-\\x{10ffff}]';
}

const MAX_SAMPLE = 300;

/** Takes the first alternative of every group. */
function sample(tokens: Token[], stretch: number): string {
  const groups = [{ parts: [] as string[], done: false }];
  const add = (text: string): void => {
    const group = groups.at(-1);
    if (group && !group.done) group.parts.push(text.slice(0, MAX_SAMPLE));
  };
  for (const token of tokens) {
    const group = groups.at(-1) as (typeof groups)[number];
    if ('set' in token) add(pick(token.set));
    else if ('min' in token) {
      const times = Math.min(Math.max(token.min, stretch), token.max, MAX_SAMPLE);
      if (!group.done) add((group.parts.pop() ?? '').repeat(times));
    } else if (token.mark === '(') groups.push({ parts: [], done: false });
    else if (token.mark === ')') add(groups.pop()?.parts.join('') ?? '');
    else if (token.mark === '|') group.done = true;
  }
  return groups[0]?.parts.join('') ?? '';
}

function pick(set: Range[]): string {
  const inSet = (point: number): boolean => set.some(([first, last]) => first <= point && point <= last);
  return String.fromCodePoint([0x61, 0x41, 0x31, 0x20].find(inSet) ?? set[0]?.[0] ?? 0x20);
}
