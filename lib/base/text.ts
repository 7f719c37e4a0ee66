import { distance } from 'fastest-levenshtein';
import type { Numeric } from './numbers.ts';

/** Shortens text to at most `max` UTF-16 units, without splitting a surrogate pair. */
export function clip(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Ends a text with a full stop unless it has one, so that another sentence can follow a person's own words. */
export function withFullStop(text: string): string {
  return /[.!?…。！？]$/.test(text) ? text : `${text}.`;
}

export function iso(at: number): string {
  return new Date(at).toISOString();
}

export function counted(amount: Numeric, one: string, many = `${one}s`): string {
  return `${amount} ${amount === 1 ? one : many}`;
}

/** The names most like `name`, best first; none when nothing is close. */
export function nearest(name: string, names: Iterable<string>, count = 1): string[] {
  const plain = (text: string): string => text.slice(0, 200).toLowerCase().replace(/[_.-]/g, '');
  const wanted = plain(name);
  const close: [number, string][] = [];
  for (const candidate of names) {
    const other = plain(candidate);
    const longer = Math.max(wanted.length, other.length, 1);
    const toBeat = close[count - 1]?.[0] ?? Infinity;
    // A difference in length takes at least that many edits.
    if (Math.abs(wanted.length - other.length) / longer >= toBeat) continue;
    const edits = distance(wanted, other) / longer;
    const contained = Math.min(wanted.length, other.length) > 2 && (other.includes(wanted) || wanted.includes(other));
    if (edits >= toBeat || !(edits <= 0.5 || contained)) continue;
    close.splice(close.findLastIndex(([fewer]) => fewer <= edits) + 1, 0, [edits, candidate]);
  }
  return close.slice(0, count).map(([, candidate]) => candidate);
}

/** Text as it comes out of UTF-8, and so of a URL: with U+FFFD for half a surrogate pair. */
export function asUtf8(text: string): string {
  return text.replace(/\p{Cs}/gu, '\ufffd');
}
