import * as z from 'zod';

/** A grant is a permission in which `*` stands for any text. One that starts with `!` is an exclusion. */

export const ABILITY_PREFIX = 'ability:';

export const isExclusion = (grant: string): boolean => grant.startsWith('!');

/** A grant or an exclusion, without the `!`. */
export const patternOf = (grant: string): string => (isExclusion(grant) ? grant.slice(1) : grant);

/** Why a text cannot be meant as a grant. It continues a sentence whose subject is the grant. */
export function faultInGrant(grant: string): string | undefined {
  const pattern = patternOf(grant);
  if (pattern === '') return 'must name a permission, with no space after a "!"';
  if (pattern.length > 300 || /[\s\p{C}]/u.test(pattern)) {
    return 'must be a permission of up to 300 characters, without spaces or invisible characters';
  }
  if (/[!！]/.test(pattern)) return 'may have one plain "!", at its start';
  if (/[,;，；]/.test(pattern)) return 'must be one permission; give each as a grant of its own';
  if (/["'`‘’“”\\]/.test(pattern)) return 'must not have quotes or backslashes in it';
  if (pattern === ABILITY_PREFIX) return 'must name an ability after "ability:", or have a "*" there';
  const isOtherSyntax = pattern.startsWith(ABILITY_PREFIX) && /[?[\]{}()|^$+]/.test(pattern);
  return isOtherSyntax ? 'may have only "*" as a wildcard' : undefined;
}

export const grant = z.string().superRefine((text, context) => {
  const message = faultInGrant(text);
  if (message) context.addIssue({ code: 'custom', message });
});

export const grants = z.array(grant).max(1000);

/** Whether a pattern covers a permission. Given another pattern, it says whether it covers all that that one does. */
export function matches(pattern: string, permission: string): boolean {
  let position = pattern.indexOf('*');
  if (position < 0) return pattern === permission;
  if (!permission.startsWith(pattern.slice(0, position))) return false;
  if (position === pattern.length - 1) return true;
  const rest = pattern.slice(position + 1).split('*');
  const last = rest.pop() ?? '';
  for (const piece of rest) {
    position = permission.indexOf(piece, position);
    if (position < 0) return false;
    position += piece.length;
  }
  return permission.length - last.length >= position && permission.endsWith(last);
}

/** Whether some permission matches both patterns. Between two wildcards anything fits, so only the ends can differ. */
export function overlap(one: string, other: string): boolean {
  if (!one.includes('*') || !other.includes('*')) return matches(one, other) || matches(other, one);
  const [ones, others] = [one.split('*'), other.split('*')];
  const [a = '', b = '', y = '', z = ''] = [ones[0], others[0], ones.at(-1), others.at(-1)];
  return (a.startsWith(b) || b.startsWith(a)) && (y.endsWith(z) || z.endsWith(y));
}

/** The grants of a key, a token or a group. */
export type Rights = { grants: string[]; writes: boolean };

/** The grant that gives a permission. A wildcard covers a write only with `writes`. */
export function grantFor({ grants, writes }: Rights, permission: string, effect: 'read' | 'write'): string | undefined {
  const wildcards = effect === 'read' || writes;
  return grants.find((each) => !isExclusion(each) && (wildcards ? matches(each, permission) : each === permission));
}

/** The exclusion that takes a permission away. One that names an ability holds whatever permission that one asks for. */
export function exclusionFor({ grants }: Rights, permission: string, abilityId?: string): string | undefined {
  return grants.find(
    (each) =>
      isExclusion(each) &&
      (matches(each.slice(1), permission) ||
        (abilityId !== undefined && matches(each.slice(1), ABILITY_PREFIX + abilityId))),
  );
}
