import { nearest } from '../base/text.ts';
import type { Requirement } from '../contract/catalog/entry.ts';
import { ABILITY_PREFIX, isExclusion, matches, overlap, patternOf } from '../contract/grants.ts';
import type { Outline } from './outline.ts';
import { isPeer } from './peers.ts';
import { type Problem, problemAt } from './problem.ts';

/** A grant with a typo gives nothing, and an exclusion with one takes nothing away. Neither would ever fail. */

type Named = Pick<Requirement, 'ability_id' | 'permission'>;

/** Finding near matches takes a pass over the whole catalog. */
const MOST_SUGGESTIONS = 20;

/** The permissions that a catalog asks for, besides those that run its abilities. */
export function otherPermissionsIn(outlines: Outline[]): string[] {
  return outlines.flatMap((outline) => [
    ...(('asks' in outline && outline.asks?.permissions) || []),
    ...(outline.kind === 'ability' && outline.event ? [`event:${outline.id}`] : []),
  ]);
}

const withoutPrefix = (text: string): string =>
  text.startsWith(ABILITY_PREFIX) ? text.slice(ABILITY_PREFIX.length) : text;

/** The position of the first name that does not sort before `text`. */
function firstFrom(sorted: string[], text: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as string) < text) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Asks patterns of some names. What a wildcard needs of them is worked out once, for all patterns. */
function openNames(names: Set<string>) {
  let sorted: string[] | undefined;
  const offers: Partial<Record<'stems' | 'whole', Map<string, string>>> = {};
  const stemsOf = (name: string): string[] =>
    Array.from(name.matchAll(/[.:_-]|$/g), ({ index, 0: mark }) => `${name.slice(0, index)}${mark}*`);

  return {
    someMatch(pattern: string): boolean {
      if (!pattern.includes('*')) return names.has(pattern);
      sorted ??= [...names].sort();
      const prefix = pattern.slice(0, pattern.indexOf('*'));
      for (let at = firstFrom(sorted, prefix); sorted[at]?.startsWith(prefix); at++) {
        if (matches(pattern, sorted[at] as string)) return true;
      }
      return false;
    },

    /** For a wildcard, those are wildcards too: each name, cut after one of its parts. */
    nearMatchesOf(pattern: string): string[] {
      const kind = pattern.endsWith('*') ? 'stems' : 'whole';
      // The prefix that nearly all share would make them all seem near.
      offers[kind] ??= new Map(
        (kind === 'stems' ? [...names].flatMap(stemsOf) : [...names]).map((each) => [withoutPrefix(each), each]),
      );
      const byName = offers[kind];
      byName.delete('*');
      return nearest(withoutPrefix(pattern), byName.keys(), 3).map((name) => byName.get(name) as string);
    },
  };
}

/** Gives a function with the names that a grant could have meant, or nothing if it matches one. */
function openUnmatched(abilities: Named[], others: string[]) {
  const permissions = [...abilities.map(({ permission }) => permission), ...others];
  const grantable = openNames(new Set(permissions));
  let excludable: typeof grantable | undefined;
  const toExclude = (): typeof grantable => {
    excludable ??= openNames(
      new Set([...permissions, ...abilities.map(({ ability_id }) => ABILITY_PREFIX + ability_id)]),
    );
    return excludable;
  };
  return (grant: string): typeof grantable | undefined => {
    const pattern = patternOf(grant);
    const known = isExclusion(grant) ? toExclude() : grantable;
    // A proposal may be for a system that does not exist yet.
    return pattern.startsWith('propose:') || known.someMatch(pattern) ? undefined : known;
  };
}

/** Gives a function that says whether a grant matches no permission of these abilities. */
export function unmatchedAmong(abilities: Named[]): (grant: string) => boolean {
  const unmatched = openUnmatched(abilities, []);
  return (grant) => unmatched(grant) !== undefined;
}

/** Gives a function that says why a grant matches nothing, continuing a sentence whose subject is the grant. */
export function grantChecker(abilities: Named[], others: string[]): (grant: string) => string | undefined {
  const unmatched = openUnmatched(abilities, others);
  const answers = new Map<string, string | undefined>();
  let suggestions = 0;

  function check(grant: string): string | undefined {
    const known = unmatched(grant);
    if (!known) return undefined;
    if (++suggestions > MOST_SUGGESTIONS) return 'matches no permission';
    const pattern = patternOf(grant);
    const named = abilities.find(({ ability_id }) => matches(pattern, ABILITY_PREFIX + ability_id));
    if (named) return `matches no permission: ${named.ability_id} asks for ${named.permission}`;
    const near = known.nearMatchesOf(pattern).map((each) => (isExclusion(grant) ? `!${each}` : each));
    return `matches no permission${near.length > 0 ? `; did you mean ${near.join(' or ')}?` : ''}`;
  }

  return (grant) => {
    if (!answers.has(grant)) answers.set(grant, check(grant));
    return answers.get(grant);
  };
}

/** For a catalog in files, which cannot know what its peers or other namespaces have. */
export function unmatchedGrantsIn(outlines: Outline[]): (Problem & { key: string })[] {
  const groups = outlines.filter((outline) => outline.kind === 'group');
  const abilities = outlines.filter((outline) => outline.kind === 'ability');
  if (groups.length === 0 || abilities.length === 0) return [];
  const named = abilities.map(({ id, permission }) => ({ ability_id: id, permission }));
  const check = grantChecker(named, otherPermissionsIn(outlines));
  const atPeers = outlines.filter(isPeer).map(({ id }) => `${ABILITY_PREFIX}${id}.*`);
  return groups.flatMap(({ key, id, grants }) =>
    grants.flatMap((grant, at) => {
      const cause = !atPeers.some((pattern) => overlap(pattern, patternOf(grant))) && check(grant);
      return cause ? { ...problemAt(['grants', at], `(${grant}) ${cause}`), key, document: `group ${id}` } : [];
    }),
  );
}
