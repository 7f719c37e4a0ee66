import { MASK } from '../../contract/catalog/redaction.ts';

/** The parts of a text that are to be masked. A text may have millions, so they are reported and never listed. */

/** Takes one part. Parts may come in any order, and may overlap. */
export type Found = (start: number, end: number) => void;
export type Search = (text: string, found: Found) => void;

const PIECES_PER_JOIN = 4096;

/** The text with one mask for each run of overlapping parts that `search` finds. */
export function maskFound(text: string, search: Search): string {
  let ends: Int32Array | number[] | undefined;
  // Most texts have no part or one, and need no list.
  let firstStart = -1;
  let firstEnd = 0;
  search(text, (start, end) => {
    if (firstStart < 0 || start === firstStart) {
      firstStart = start;
      firstEnd = Math.max(firstEnd, end);
      return;
    }
    // A typed array is slow to make, and half the size.
    ends ??= text.length > 1000 ? new Int32Array(text.length) : new Array<number>(text.length).fill(0);
    if (end > (ends[start] as number)) ends[start] = end;
  });
  if (firstStart < 0) return text;
  if (!ends) return text.slice(0, firstStart) + MASK + text.slice(firstEnd);
  ends[firstStart] = firstEnd;

  let [masked, done] = ['', 0];
  const pieces: string[] = [];
  for (let start = 0; start < text.length; start++) {
    const end = ends[start] as number;
    if (end <= done) continue;
    if (start >= done) pieces.push(text.slice(done, start), MASK);
    done = end;
    if (pieces.length >= PIECES_PER_JOIN) masked += pieces.splice(0).join('');
  }
  return masked + pieces.join('') + text.slice(done);
}
