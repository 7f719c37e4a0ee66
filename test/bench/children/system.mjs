import { once } from 'node:events';
import { createServer } from 'node:http';
import { answer } from './answer.mjs';

// The system that every contender calls. It does next to nothing, and counts what reaches it with the right token.

const AUTHORIZATION = `Bearer ${process.env.TOKEN}`;
const ROW_BYTES = 100;
const lists = new Map();
let calls = 0;
let delays = [];

function rowsOf(kb) {
  const row = (_, at) => ({ sku: `SKU-${1_000_000 + at}`, cents: 1999, name: 'x'.repeat(ROW_BYTES - 45) });
  if (!lists.has(kb)) lists.set(kb, JSON.stringify(Array.from({ length: (kb * 1000) / ROW_BYTES }, row)));
  return lists.get(kb);
}

const WORDS = 'parcel late delivery customer asked about the order refund sent invoice again please call'.split(' ');

/** Rows that differ from each other, as a real list's do. */
function ticketsOf(count) {
  const key = `${count} tickets`;
  const ticket = (_, at) => ({
    id: 100_000 + at,
    email: `buyer.${(at * 7919) % 100_003}@example.com`,
    state: at % 4 ? 'closed' : 'open',
    cents: (at * 104_729) % 99_991,
    note: [3, 5, 11, 13].map((step) => WORDS[Math.floor((at * 17) / step) % WORDS.length]).join(' '),
  });
  if (!lists.has(key)) lists.set(key, JSON.stringify(Array.from({ length: count }, ticket)));
  return lists.get(key);
}

const LISTS = { rows: rowsOf, tickets: ticketsOf };

function reply(response, status, body) {
  response.writeHead(status, ['content-type', 'application/json', 'content-length', body.length]).end(body);
}

const server = createServer((request, response) => {
  if (request.headers.authorization !== AUTHORIZATION) return reply(response, 401, '{}');
  const [, , id, part, size] = request.url.split('/');
  const done = (more = '') => {
    calls++;
    reply(response, 200, `{"id":"${id}","state":"PAID","cents":12800${more}}`);
  };
  if (request.method === 'GET') return done(LISTS[part] ? `,"rows":${LISTS[part](Number(size))}` : '');
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const { sent_at, lines } = JSON.parse(Buffer.concat(chunks));
    // hrtime is one clock for every process of a machine.
    if (sent_at) delays.push(Number(process.hrtime.bigint()) / 1e6 - sent_at);
    done(lines ? `,"lines":${lines.length}` : '');
  });
});
server.keepAliveTimeout = 0;
const listening = once(server.listen(0, '127.0.0.1'), 'listening');

answer({
  port: () => listening.then(() => server.address().port),
  calls: () => calls,
  delays() {
    const taken = delays;
    delays = [];
    return taken;
  },
});
