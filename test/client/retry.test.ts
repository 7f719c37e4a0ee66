import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../lib/client/client.ts';
import { Refusal } from '../../lib/contract/api/refusal.ts';
import { deadUrl, respond } from '../e2e/support.ts';
import { startSystem } from '../support/system.ts';

const CALL = { ability_id: 'refund.create' };
const DONE = [200, { status: 'succeeded', summary: 'Done.' }];
const LOST = [];
const refusal = (status, code, retry_after_seconds) => [
  status,
  { ...new Refusal(code, 'No.', 'Wait.', { retry_after_seconds }).toReply(), action_id: 'act_1' },
];

async function serve(answers, options = {}) {
  const server = await startSystem((_, response) => {
    const [status, body] = answers[server.requests.length - 1] ?? answers.at(-1);
    if (status) respond(response, status, body);
    else response.destroy();
  });
  onTestFinished(server.stop);
  return { ...server, client: createClient({ url: server.url, key: 'k', ...options }) };
}

const SHARED = JSON.parse(readFileSync(new URL('retry-cases.json', import.meta.url), 'utf8'));
const TOOL_CALL = { tool: 'refund_create' };

function play({ http, body, text = JSON.stringify(body), headers, fault }, response) {
  if (fault === 'close') response.destroy();
  else if (fault === 'cut') response.writeHead(200, { 'content-length': 100 }).write('{', () => response.destroy());
  else if (!fault) response.writeHead(http, headers).end(text);
}

// The Python client's tests run the same cases.
test.concurrent.for(SHARED.cases.map((each) => [each.name, each]))('%s', async ([, given], context) => {
  const { expect } = context;
  const { answers, options = {}, key, waits = [], gives, throws } = given;
  const { url, requests, stop } = await startSystem((_, response) =>
    play(SHARED.answers[answers[requests.length - 1] ?? 'done'], response),
  );
  context.onTestFinished(stop);
  const client = createClient({
    url: answers.length > 0 ? url : await deadUrl(),
    key: 'k',
    retries: options.retries,
    maxWaitSeconds: options.max_wait_seconds,
    timeoutMs: options.timeout_seconds && options.timeout_seconds * 1000,
  });
  const heard = [];
  const onRetry = (seconds) => heard.push(seconds);
  const outcome = await {
    reach: () => client.reach({ ...CALL, idempotency_key: key }, { onRetry }),
    call_tool: () => client.callTool({ ...TOOL_CALL, idempotency_key: key }, { onRetry }),
    search: () => client.search('refund'),
    get_action: () => client.getAction('act_1'),
    wait: () => client.wait('act_1', { timeoutSeconds: given.wait_seconds }),
  }
    [given.do]()
    .catch((error) => error);

  expect(requests).toHaveLength(answers.length);
  expect(heard).toEqual(waits.map(([least, most]) => expect.toSatisfy((each) => each >= least && each <= most)));
  const call = { reach: CALL, call_tool: TOOL_CALL }[given.do];
  const idempotency_key = key ?? requests[0]?.body?.idempotency_key;
  const sent = call && { ...call, idempotency_key, ...(!key && { auto_key: true }) };
  for (const { body } of requests) expect(body).toEqual(sent);
  if (gives) return expect(outcome).toEqual(SHARED.answers[gives].body);
  const { status = null, unsent, reply, message, idempotencyKey } = outcome;
  const doubt = message.includes('may have been carried out');
  expect({ status, unsent, doubt, reply }).toEqual({ ...throws, reply: SHARED.answers[throws.reply]?.body });
  if (call) expect(idempotencyKey).toEqual(idempotency_key ?? expect.any(String));
});

test('each call has a key of its own', async () => {
  const { client, requests } = await serve([DONE]);
  await client.reach(CALL);
  await client.reach(CALL);
  expect(requests[1].body.idempotency_key).not.toBe(requests[0].body.idempotency_key);
});

test('it waits as long as it is told, or until aborted', async () => {
  const { client, requests } = await serve([refusal(429, 'rate_limited', 0.1)], { retries: 2 });
  const started = performance.now();
  await client.reach(CALL);
  expect(performance.now() - started).toBeGreaterThan(190);
  await client.reach(CALL, { signal: AbortSignal.abort() });
  expect(requests).toHaveLength(4);
});

test('a decision is sent again only if it was not carried out, a read in any case, and an admin change never', async () => {
  const { client, requests } = await serve([refusal(409, 'conflict', 0.01), LOST, LOST, DONE, LOST]);
  await expect(client.approve('act_1')).rejects.toThrow('may have been carried out');
  expect(await client.getAction('act_1')).toEqual(DONE[1]);
  await expect(client.createKey({ name: 'a' })).rejects.toThrow('may have been carried out');
  expect(requests.map(({ method }) => method).join()).toBe('POST,POST,GET,GET,POST');
});

test('a key that is not set is named', () => {
  expect(() => createClient({ url: 'http://127.0.0.1', key: undefined })).toThrow(
    expect.objectContaining({ message: expect.stringContaining('The key is empty'), unsent: true }),
  );
});
