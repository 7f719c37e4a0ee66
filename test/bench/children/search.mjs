import { answer } from './answer.mjs';
import { peakMb } from './peak.mjs';

// The gateway's bundle as it goes to AWS, alone in a process as in a Lambda; or MiniSearch, alone in another.

let search;

answer({
  async gateway({ key }) {
    const { handler } = await import('../../../dist/functions/gateway/index.mjs');
    const get = async (rawPath, rawQueryString) => {
      const requestContext = { requestId: 'bench', http: { method: 'GET', path: rawPath, sourceIp: '127.0.0.1' } };
      const event = { rawPath, rawQueryString, headers: { authorization: `Bearer ${key}` }, requestContext };
      const { statusCode, body } = await handler(event, { getRemainingTimeInMillis: () => 29_000 });
      if (statusCode !== 200) throw new Error(`The gateway answered ${body}`);
      return body;
    };
    await get('/v1/me', '');
    search = (q) => get('/v1/abilities', `limit=10&q=${encodeURIComponent(q)}`);
  },

  async miniSearch({ abilities }) {
    const { default: MiniSearch } = await import('minisearch');
    const index = new MiniSearch({ idField: 'ability_id', fields: ['name', 'description', 'params'] });
    for (const { input, ...ability } of abilities) {
      index.add({
        ...ability,
        params: Object.entries(input)
          .map(([name, { desc }]) => `${name} ${desc}`)
          .join(' '),
      });
    }
    search = (q) =>
      JSON.stringify(
        index
          .search(q)
          .slice(0, 10)
          .map(({ id }) => id),
      );
  },

  /** `found` counts the queries whose own ability is among the ten. */
  async run(queries) {
    const times = [];
    let found = 0;
    const before = process.cpuUsage();
    for (const { q, wanted } of queries) {
      const start = performance.now();
      const reply = await search(q);
      times.push(performance.now() - start);
      if (reply.includes(`"${wanted}"`)) found++;
    }
    const { user, system } = process.cpuUsage(before);
    return {
      times,
      found,
      cpuMs: (user + system) / 1000 / queries.length,
      peakMb: peakMb(),
    };
  },
});
