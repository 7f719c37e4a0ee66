/**
 * Like `Promise.all`, but it ends only when all have, since Lambda freezes whatever is still running after a reply. Of
 * several failures, it throws the first in the list.
 */
export async function allEnded<All extends unknown[]>(
  promises: [...All],
): Promise<{ [At in keyof All]: Awaited<All[At]> }> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** For work that ran side by side: what it would have given in turn, where a result or a failure stops the rest. */
export async function firstInOrder<Result>(
  promises: (Result | undefined | Promise<Result | undefined>)[],
): Promise<Result | undefined> {
  await Promise.allSettled(promises);
  for (const promise of promises) {
    const result = await promise;
    if (result) return result;
  }
  return undefined;
}
