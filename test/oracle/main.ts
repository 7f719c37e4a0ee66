import { deepStrictEqual } from 'node:assert';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { createClient } from '../../lib/client/client.ts';
import { type JsonObject, stringifyJson } from '../../lib/contract/json.ts';
import { clip } from '../../lib/contract/text.ts';
import { importOpenApi } from '../../lib/importers/openapi/import.ts';
import { startGateway } from '../support/gateway.ts';
import { startSystem } from '../support/system.ts';
import { causeOf, type Sent } from './causes.ts';
import { generate, type Oracle, startOracle } from './tools.ts';

const [folder = '../shared/data/openapi', ...named] = process.argv.slice(2);
const RUNS = [
  // Prism crashes on a list in a path.
  'openapi-core:example-parameters-style.json',
  'openapi-core:example-file-uploads.yaml',
  'prism:example-file-uploads.yaml',
  'prism:example-petstore-v2.json',
  'prism:example-polymorphism.json',
  'prism:adyen-transfers-v4.yaml',
  'prism:amazon-sp-listings.json',
  'prism:netlify.yaml',
  'prism:paypal-invoicing-v2.json',
  'prism:readme-api.json',
  'prism:resend.yaml',
  'prism:sendgrid-mail.yaml',
  'prism:xero-files.yaml',
  'prism:ynab.yaml',
];
/** For each call of an operation, the share of its optional fields that are given. */
const SHARES = [0, 0.5, 1];
const DRAWS = 8;
const UNEXPLAINED = 'not explained';

const gateway = await startGateway({ worker: false, sweeper: false });
const tokens = await startSystem(() => ({ access_token: 'an-access-token', token_type: 'Bearer' }));
const key = await gateway.key({ grants: ['*'], writes: true, calls_per_minute: 1_000_000 });
const agent = createClient({ url: gateway.url, key });

/** Imports and publishes a document, with every URL in it replaced by one on loopback. */
async function publish(text: string, system: string, baseUrl: string): Promise<JsonObject[]> {
  const { documents } = await importOpenApi(text, { system, baseUrl, privateNetwork: true });
  const secrets = new Map<string, string>();
  for (const document of documents) {
    const auth = document.auth as Record<string, string> | undefined;
    if (auth?.token_url) auth.token_url = tokens.url;
    if (auth)
      secrets.set(auth.secret, auth.token_url ? '{"client_id": "a", "client_secret": "a-secret"}' : 'a:a-secret');
    if (!document.ability_id) document.circuit_breaker = false;
    else {
      document.timeout_ms = 20_000;
      document.retry_policy = { max_attempts: 1 };
      (document.action_template as JsonObject).error_message =
        '${response.body.title} ${has(response.body.validation) ? response.body.validation.map(one, one.message) : response.body.detail}';
    }
  }
  await gateway.apply(documents);
  for (const [name, value] of secrets) await gateway.secret(name, value);
  return documents;
}

/** An ability's schema, with those that its system shares put back as plain references. */
function inputSchemaFor({ input_schema, action_template }: JsonObject, documents: JsonObject[]): object {
  const { schemas } = documents.find(({ system }) => system === (action_template as JsonObject).system) as JsonObject;
  const text = stringifyJson(input_schema);
  const plain = text.replaceAll('"x-schema":"', '"$ref":"#/$defs/');
  const schema = JSON.parse(plain);
  return { ...schema, ...(plain !== text && { $defs: JSON.parse(stringifyJson(schemas)) }) };
}

/** The generator is not always right either, so params that the gateway refuses are drawn again. */
async function call(ability: JsonObject, schema: object, share: number): Promise<Sent | undefined> {
  const [ability_id, source] = [ability.ability_id as string, ability.source as string];
  for (let seed = 1; seed <= DRAWS; seed++) {
    const drawn = generate(schema, share, `${source} ${share} ${seed}`);
    if (!drawn) continue;
    // Some styles cannot carry a space inside an item.
    const params = seed > DRAWS / 2 ? JSON.parse(JSON.stringify(drawn).replaceAll(' ', '-')) : drawn;
    const reply = await agent.reach({ ability_id, params, idempotency_key: `${ability_id} ${share} ${seed}` });
    if (reply.status === 'succeeded') return { source, params, reply };
    if (reply.error?.code === 'invalid_params') continue;
    const { request } = await agent.reach({ ability_id, params, dry_run: true });
    return { source, params, reply, request };
  }
}

async function judge(run: string): Promise<{ sent: Sent[]; undrawn: number }> {
  const [oracle, name] = run.split(':') as [Oracle, string];
  const text = readFileSync(join(folder, name), 'utf8');
  const mock = await startOracle(oracle, text);
  try {
    const documents = await publish(text, run.replace(/\..*/, '').replace(':', '-'), mock.url);
    const calls = documents.flatMap((one) => (one.ability_id ? SHARES.map((share) => ({ one, share })) : []));
    const results = await pMap(calls, ({ one, share }) => call(one, inputSchemaFor(one, documents), share), {
      concurrency: 4,
    });
    const sent = results.filter((result) => result !== undefined);
    return { sent, undrawn: results.length - sent.length };
  } finally {
    mock.stop();
  }
}

/** An oracle must be able to say no, or its yes would mean nothing. */
async function checkOracle(oracle: Oracle): Promise<void> {
  const parameters = [{ name: 'n', in: 'query', schema: { type: 'integer' } }];
  const mock = await startOracle(
    oracle,
    JSON.stringify({ openapi: '3.0.3', paths: { '/a': { get: { parameters } } } }),
  );
  const statuses = [(await fetch(`${mock.url}/a?n=1`)).status, (await fetch(`${mock.url}/a?n=x`)).status];
  mock.stop();
  deepStrictEqual(statuses, [200, 422]);
}

await Promise.all([checkOracle('prism'), checkOracle('openapi-core')]);
const all: Sent[] = [];
const causes = new Map<string, number>();
for (const name of named.length > 0 ? named : RUNS) {
  const { sent, undrawn } = await judge(name);
  const rejected = sent.filter(({ reply }) => reply.status !== 'succeeded');
  console.log(
    `${name}: ${sent.length - rejected.length} of ${sent.length} accepted; no valid params drawn for ${undrawn}`,
  );
  for (const call of rejected) {
    const cause = causeOf(call) ?? UNEXPLAINED;
    causes.set(cause, (causes.get(cause) ?? 0) + 1);
    if (cause !== UNEXPLAINED) continue;
    const { url, body } = call.request ?? {};
    console.log(`  ${call.source}\n    ${call.reply.summary}\n    ${clip(stringifyJson({ url, body }), 500)}`);
  }
  all.push(...sent);
}
await Promise.all([gateway.stop(), tokens.stop()]);

const accepted = all.filter(({ reply }) => reply.status === 'succeeded').length;
console.log(`\nAccepted ${accepted} of ${all.length} (${((100 * accepted) / all.length).toFixed(1)}%).`);
for (const [cause, count] of causes) console.log(`${count} rejected: ${cause}`);
process.exitCode = accepted > 0 && !causes.has(UNEXPLAINED) ? 0 : 1;
