import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setTimeout as sleep } from 'node:timers/promises';
import { PLAIN_READ, ROWS, type Row } from '../feature-rows.ts';
import { type Scene, startScene } from '../feature-scene.ts';
import type { Section } from '../main.ts';
import { figure, linear, median, show, whole } from '../report.ts';

/** Long enough for what a call leaves to the worker. */
const SETTLE_MS = 20;

/**
 * The requests of this process to a scene's DynamoDB while `work` runs, and the longest chain of them in which each
 * began after the one before had ended.
 */
async function requestsOf({ env }: Scene, work: () => Promise<unknown>) {
  const depths = new Map<object, number>();
  let deepest = 0;
  const listeners = Object.entries({
    'undici:request:create': ({ request }) => {
      if (request.origin === env.AWS_ENDPOINT_URL_DYNAMODB) depths.set(request, deepest + 1);
    },
    'undici:request:trailers': ({ request }) => {
      deepest = Math.max(deepest, depths.get(request) ?? 0);
    },
  });
  for (const [name, listener] of listeners) subscribe(name, listener);
  await work();
  for (const [name, listener] of listeners) unsubscribe(name, listener);
  return { requests: depths.size, inRow: deepest };
}

/** The median time of calls made for `ms`, and the least requests of two more, since a cache may be due in one. */
export async function costOf(scene: Scene, [, run, { once, each } = {}]: Row, ms: number) {
  await scene.connect();
  const shared = await once?.(scene);
  const prepare = async () => (each ? each(scene) : shared) as Promise<string>;
  const times: number[] = [];
  for (const until = performance.now() + ms; times.length < 2 || performance.now() < until; ) {
    const made = await prepare();
    const start = performance.now();
    await run(scene, made);
    times.push(performance.now() - start);
  }
  const counts = [];
  while (counts.length < 2) {
    const made = await prepare();
    await sleep(SETTLE_MS);
    counts.push(await requestsOf(scene, () => run(scene, made)));
  }
  // The first half warms up.
  return { ms: median(times.slice(times.length >> 1)), ...counts.sort((a, b) => a.requests - b.requests)[0] };
}

/** What each feature costs beside a plain read, and how that grows with its job and with the catalog. */
export const features: Section = async ({ quick }) => {
  const sizes = [
    { n: 10, abilities: 10, groups: 10 },
    quick ? { n: 20, abilities: 1000, groups: 100 } : { n: 100, abilities: 10_000, groups: 1000 },
  ];
  const scenes = [await startScene(sizes[0]), await startScene(sizes[1])];
  const ms = quick ? 0 : 300;
  const plain = (await costOf(scenes[0], PLAIN_READ, 2000)).ms;
  const rows: string[][] = [];
  for (const row of [PLAIN_READ, ...ROWS]) {
    const costs = [await costOf(scenes[0], row, ms), await costOf(scenes[1], row, ms)];
    const growth = costs[1].ms / costs[0].ms;
    const cells = costs.flatMap((cost) => [figure(cost.ms / plain), `${whole(cost.requests)} (${whole(cost.inRow)})`]);
    rows.push([row[0], ...cells, figure(growth), ...linear(growth)]);
  }
  const [usual, large] = sizes.map(
    ({ n, abilities, groups }) => `n = ${n}, ${whole(abilities)} abilities, ${whole(groups)} groups`,
  );
  show(
    `One call at a time, in plain reads of ${figure(plain)} ms, with DynamoDB requests (in a row). Usual: ${usual}. Large: ${large}.`,
    ['', 'usual', 'requests', 'large', 'requests', 'growth'],
    rows,
  );
};
