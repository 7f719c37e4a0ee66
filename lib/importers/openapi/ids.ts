import { digest } from '../../contract/digest.ts';
import { textOf } from './description.ts';
import type { Operation } from './operations.ts';
import { slugOf } from './prose.ts';

const MAX_ID = 180;

/**
 * An id for each source. It depends on the operation alone, unless several want the same one: then each adds its tag,
 * or if that is not enough, a digest of its source. `earlier` ids are kept, since grants and other abilities name them.
 */
export function idsOf(
  system: string,
  operations: Operation[],
  earlier: ReadonlyMap<string, string>,
): Map<string, string> {
  const wishes = operations.map(({ source, method, path, own, tags: [tag = ''] }) => {
    const written = textOf(own.operationId).normalize('NFKC');
    const route = `${method.toLowerCase()}/${path.replace(/\{([^{}]*)\}/g, 'by_$1')}`;
    const id = `${system}.${(/^[ -~]+$/.test(written) && slugOf(written)) || slugOf(route)}`.slice(0, MAX_ID);
    const tagged = slugOf(tag) ? `${id}_${slugOf(tag)}`.slice(0, MAX_ID) : id;
    return { source, id, choices: new Set(earlier.has(source) ? [earlier.get(source) as string] : [id, tagged]) };
  });
  const claims = new Map<string, number>();
  for (const choice of wishes.flatMap(({ choices }) => [...choices])) claims.set(choice, (claims.get(choice) ?? 0) + 1);
  return new Map(
    wishes.map(({ source, id, choices }) => [
      source,
      earlier.get(source) ??
        [...choices].find((choice) => claims.get(choice) === 1) ??
        `${id}_${digest(source).slice(0, 8)}`,
    ]),
  );
}
