import type { Found } from './spans.ts';
import { ESCAPING, usualSpellingsOf } from './spellings.ts';
import { KEPT_LENGTH } from './values.ts';

/**
 * Finds where a text repeats a hidden value, whatever the case of its letters A to Z. The time goes with the text,
 * however many values there are.
 */

/** A shorter value counts only as a whole word. */
const DISTINCT_LENGTH = 6;
/** The least of a value that counts when an ellipsis follows it. */
const QUOTED_LENGTH = 12;

/**
 * Ordinary text takes one or two comparisons a character. A long run that nearly repeats a value at every place, such
 * as a megabyte of zeros, takes hundreds. Once a finder has spent its allowance, it masks the rest of that text.
 */
const FREE_COMPARISONS = 20_000_000;
const COMPARISONS_PER_CHARACTER = 8;

/** The code of a character, in lower case. */
function codeAt(text: string, at: number): number {
  const code = text.charCodeAt(at);
  return code >= 65 && code <= 90 ? code + 32 : code;
}

/**
 * A node of a trie: the spellings under it share the first `depth` characters of `sample`, and `ends` says that one
 * has no more. A branch stays a plain list until a text reaches it, so values that nothing repeats cost little.
 */
type Node = { sample: string; depth: number; ends: boolean; branches?: Map<number, Node | string[]> };

/** The spellings are known to share their first `from` characters. */
function nodeOf(spellings: string[], from: number): Node {
  const sample = spellings[0] as string;
  let depth = sample.length;
  for (const spelling of spellings) {
    let at = from;
    while (at < depth && codeAt(spelling, at) === codeAt(sample, at)) at++;
    depth = at;
  }
  let ends = false;
  let branches: Map<number, string[]> | undefined;
  for (const spelling of spellings) {
    if (spelling.length === depth) ends = true;
    else {
      branches ??= new Map();
      const char = codeAt(spelling, depth);
      if (!branches.get(char)?.push(spelling)) branches.set(char, [spelling]);
    }
  }
  return { sample, depth, ends, branches };
}

/**
 * Says where a spelling may begin, by a hash of the `width` characters that all of them have. A character moves `shift`
 * bits along with each one that follows, and so is out of the hash after `width` of them.
 */
type Openings = { width: number; shift: number; seen: Uint8Array };

function openingsOf(spellings: string[]): Openings {
  const width = spellings.reduce((least, { length }) => Math.min(least, length), QUOTED_LENGTH);
  const bits = Math.min(Math.ceil(Math.log2(spellings.length)) + 6, 22);
  const openings = { width, shift: Math.ceil(bits / width), seen: new Uint8Array(2 ** bits) };
  for (const spelling of spellings) {
    let hash = 0;
    for (let at = 0; at < width; at++) hash = hashWith(openings, hash, codeAt(spelling, at));
    openings.seen[hash] = 1;
  }
  return openings;
}

function hashWith({ shift, seen }: Openings, hash: number, code: number): number {
  return ((hash << shift) ^ (Math.imul(code, 0x9e3779b1) >>> 10)) & (seen.length - 1);
}

const isWordAt = (text: string, at: number): boolean => /[A-Za-z\d]/.test(text[at] ?? '');

/** Reports where a text has a value that is at least `least` long. */
export type Finder = (text: string, least: number, found: Found) => void;

export function finderOf(values: Iterable<string>, spell = usualSpellingsOf): Finder {
  const known = [...values].filter(Boolean);
  if (known.length === 0) return () => {};
  let plain: Finder | undefined;
  let escaped: Finder | undefined;
  return (text, least, found) => {
    plain ??= finderOfSpellings(known, (values) => values);
    plain(text, least, found);
    if (!ESCAPING.test(text)) return;
    escaped ??= finderOfSpellings(known, (values) => values.flatMap(spell));
    escaped(text, least, found);
  };
}

function finderOfSpellings(values: string[], spellAll: (values: string[]) => string[]): Finder {
  const spellings = spellAll(values);
  if (spellings.length === 0) return () => {};
  /** The spellings of values that go on past what is known of them. */
  const starts = new Set(
    spellAll(values.filter((value) => value.length === KEPT_LENGTH)).map((start) => start.toLowerCase()),
  );
  const openings = openingsOf(spellings);
  let root: Node | undefined;
  let allowance = FREE_COMPARISONS;

  /** Where the longest value that begins at `start` ends, or 0. */
  function endAt(text: string, start: number, least: number): number {
    root ??= nodeOf(spellings, 0);
    let node = root;
    let matched = 0;
    let end = 0;
    for (;;) {
      const { sample, depth, ends, branches } = node;
      const last = Math.min(depth, text.length - start);
      while (matched < last && codeAt(text, start + matched) === codeAt(sample, matched)) matched++;
      if (matched < depth) break;
      if (ends && depth >= least) {
        if (depth >= KEPT_LENGTH && starts.has(sample.slice(0, depth).toLowerCase())) return text.length;
        const inWord = depth < DISTINCT_LENGTH && (isWordAt(text, start - 1) || isWordAt(text, start + depth));
        if (!inWord) end = start + depth;
      }
      if (!branches || start + depth === text.length) break;
      const char = codeAt(text, start + depth);
      const branch = branches.get(char);
      if (!branch) break;
      matched++;
      node = Array.isArray(branch) ? nodeOf(branch, matched) : branch;
      if (node !== branch) branches.set(char, node);
    }
    allowance -= matched;
    // A message may quote only the start of a long value.
    return matched >= QUOTED_LENGTH && text[start + matched] === '…' ? start + matched : end;
  }

  return (text, least, found) => {
    const { width, seen } = openings;
    if (text.length < width) return;
    allowance += text.length * COMPARISONS_PER_CHARACTER;
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = hashWith(openings, hash, codeAt(text, at));
      const start = at + 1 - width;
      if (start < 0 || !seen[hash]) continue;
      const end = allowance < 0 ? text.length : endAt(text, start, least);
      if (end > 0) found(start, end);
      if (end === text.length) break;
    }
    allowance = Math.max(allowance, 0);
  };
}
