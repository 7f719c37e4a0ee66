import { digest } from '../../contract/digest.ts';
import { textOf } from './description.ts';
import type { Operation } from './operations.ts';
import { slugOf } from './prose.ts';

const MAX_ID = 190;

/**
 * An id for each source. It depends on the operation alone, unless several want the same one: then each gets a digest
 * of its source. `earlier` ids are kept, since grants and other abilities name them.
 */
export function idsOf(
  system: string,
  operations: Operation[],
  earlier: ReadonlyMap<string, string>,
): Map<string, string> {
  const wanted = operations.map(({ source, method, path, own }) => {
    const written = textOf(own.operationId);
    const name =
      (/^[ -~]+$/.test(written) && slugOf(written)) ||
      slugOf(`${method.toLowerCase()}/${path.replace(/\{([^{}]*)\}/g, 'by_$1')}`);
    return { source, id: `${system}.${name}`.slice(0, MAX_ID) };
  });
  const claims = new Map<string, number>();
  for (const { source, id } of wanted) {
    const claimed = earlier.get(source) ?? id;
    claims.set(claimed, (claims.get(claimed) ?? 0) + 1);
  }
  return new Map(
    wanted.map(({ source, id }) => [
      source,
      earlier.get(source) ?? (claims.get(id) === 1 ? id : `${id}_${digest(source).slice(0, 8)}`),
    ]),
  );
}
