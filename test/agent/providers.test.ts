import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createAgent } from '../../lib/agent/agent.ts';
import { respond } from '../e2e/support.ts';
import { startSystem } from '../support/system.ts';
import { GOAL, LOOK, REFUND, TELL, useShop } from './support.ts';

const shop = useShop();
const DONE = { text: 'Done.' };
const calls = (...list) => ({ calls: list });
const stored = ({ state }) => JSON.parse(JSON.stringify(state));
const signatures = ({ text }) => text.match(/sig\d+/g) ?? [];
const SEARCH = ['reach_search', { query: 'warehouse' }];

describe.each([
  ['responses', 'gpt-6'],
  ['anthropic', 'claude-opus-5-5'],
  ['bedrock', 'global.anthropic.claude-fable-5-1'],
  ['gemini', 'gemini-3-pro'],
  ['openai', 'gemini-3-pro'],
])('a thinking model through %s, %s', (wire, name) => {
  const agent = (script, options = {}) => shop.agent(wire, script, options, { thinks: true, name });

  test('gets its reasoning back, also after the run was saved', async () => {
    const script = [{ text: ' First the order.\n', calls: [LOOK, LOOK] }, calls(REFUND), DONE];
    const { run, resume, seen, refused } = await agent(script, { maxOutputTokens: 500 });
    const paused = await run('check the order and refund it');
    await shop.gateway.client.approve(paused.waiting_for);
    expect((await resume(stored(paused))).status).toBe('answered');
    expect(signatures(seen[1])).not.toEqual([]);
    expect(signatures(seen[2]).slice(0, -1)).toEqual(signatures(seen[1]));
    expect(refused).toEqual([]);
  });

  test('is not refused when a search changes the tools, or after a reply that was cut off', async () => {
    const script = [calls(['report_r1', {}]), calls(SEARCH), { ...calls(LOOK), cut: true }, calls(TELL), DONE];
    const { run, seen, refused } = await agent(script);
    expect((await run('sales figures')).status).toBe('answered');
    expect(seen[2].tools).not.toEqual(seen[1].tools);
    expect(signatures(seen[4]).length).toBeGreaterThan(signatures(seen[3]).length);
    expect(refused).toEqual([]);
  });

  test('is not refused when old rounds are trimmed, or for its closing report', async () => {
    const pages = Array.from({ length: 6 }, (_, n) => calls(['stock_list', { n }]));
    const { run, seen, refused } = await agent([...pages, DONE], { tokenBudget: 4000, maxRounds: 6 });
    expect((await run('list stock')).text).toContain('Done.');
    expect(seen[5].text).toContain('Your earlier rounds');
    expect(refused).toEqual([]);
  });

  test('loses reasoning that is too long for the budget, and keeps its tools and replies', async () => {
    const { run, seen, refused } = await agent([{ ...calls(LOOK), thought: 80_000 }, DONE]);
    await run(GOAL);
    expect(seen[1]).toMatchObject({ tools: seen[0].tools, text: expect.stringContaining('The reply of order.get') });
    expect(refused).toEqual([]);
  });
});

test('Claude is not refused when a run is resumed with other instructions', async () => {
  const traits = { thinks: true, name: 'claude-opus-5-5' };
  const { model, refused } = await shop.model('anthropic', [calls(REFUND), DONE], traits);
  const paused = await createAgent({ client: shop.client, model }).run('refund the order');
  await shop.gateway.client.approve(paused.waiting_for);
  await createAgent({ client: shop.client, model, instructions: 'Be brief.' }).resume(stored(paused));
  expect(refused).toEqual([]);
});

test.each([
  ['anthropic', 'claude-opus-5-5'],
  ['openai', 'gemini-3-pro'],
])('a run that release 0.1.0 saved goes on through %s', async (wire, name) => {
  const { run, resume, seen, refused } = await shop.agent(wire, [calls(REFUND), DONE], {}, { thinks: true, name });
  const state = stored(await run('refund the order'));
  const [{ parts, text, calls: made }] = state.rounds;
  const reasoning = parts.filter(({ type }) => type === 'reasoning').map(({ text, metadata }) => ({ text, metadata }));
  state.rounds = [{ text, reasoning, calls: [{ ...made[0], metadata: parts.at(-1).metadata }] }];
  await shop.gateway.client.approve(made[0].action_id);
  await resume(state);
  expect([seen[1].results, refused]).toMatchObject([[{ status: 'succeeded' }], []]);
});

test('OpenAI is asked to store nothing, and hears which of its words were commentary', async () => {
  const script = [{ text: 'Looking.', calls: [LOOK] }, DONE];
  const { run, seen, requests } = await shop.agent('responses', script, { maxOutputTokens: 500 }, { name: 'o4-mini' });
  await run(GOAL);
  expect(requests.map(({ path }) => path)).toEqual(['/v1/responses', '/v1/responses']);
  expect(seen[1].body).toMatchObject({ store: false, max_output_tokens: 500 });
  expect(seen[1].body.input).toContainEqual(expect.objectContaining({ phase: 'commentary' }));
});

test.each([
  ['openai', 'gpt-6', 'responses chat/completions chat/completions', 'max_completion_tokens'],
  ['responses', 'my-deployment', 'chat/completions responses responses', 'max_output_tokens'],
  ['openai', 'qwen-plus', 'chat/completions chat/completions', 'max_tokens'],
])('a server with only the %s wire is found out once, for %s', async (wire, name, paths, limit) => {
  const traits = { name, thinks: wire === 'responses' };
  const { run, seen, requests } = await shop.agent(wire, [calls(LOOK), DONE], { maxOutputTokens: 500 }, traits);
  await run(GOAL);
  expect(requests.map(({ path }) => path.slice(4)).join(' ')).toBe(paths);
  expect(Object.keys(seen[1].body).filter((key) => key.startsWith('max_'))).toEqual([limit]);
});

test("Gemini gets the gateway's own declarations", async () => {
  const { run, seen } = await shop.agent('gemini', [DONE]);
  const goal = 'settle the claim for the order';
  await run(goal);
  const { abilities } = await shop.client.listTools({ q: goal, format: 'gemini' });
  const declared = seen[0].body.tools[0].functionDeclarations;
  expect(declared).toEqual(expect.arrayContaining(abilities.map((tool) => expect.objectContaining(tool))));
});

test("a model object of Google's package gets its signatures back too", async () => {
  const { url, seen } = await shop.model('gemini', [calls(LOOK), DONE], { thinks: true });
  const model = createGoogleGenerativeAI({ baseURL: `${url}/v1`, apiKey: 'dummy' })('gemini-3-pro');
  await createAgent({ client: shop.client, model }).run(GOAL);
  expect(signatures(seen[1])).toHaveLength(1);
});

test("a model object of Google's package writes a plan as JSON text", async () => {
  const steps = JSON.stringify([{ id: 'look', ability_id: LOOK[0], params: LOOK[1] }]);
  const script = [calls(['reach_plan', { steps, output: '{"is": "${steps.look.output.status}"}' }]), DONE];
  const { url, seen } = await shop.model('gemini', script);
  const model = createGoogleGenerativeAI({ baseURL: `${url}/v1`, apiKey: 'dummy' })('gemini-2.5-pro');
  await createAgent({ client: shop.client, model }).run(GOAL);
  expect(seen[1].text).toContain('SHIPPED');
});

test("Claude is shown the catalog's examples", async () => {
  const { run, seen } = await shop.agent('anthropic', [DONE]);
  await run(GOAL);
  expect(seen[0].body.tools.find(({ name }) => name === 'order_get').input_examples).toEqual([LOOK[1]]);
});

test.each([
  ['google-gemini-v1', ['sig1', 'sig2']],
  ['anthropic-claude-v1', ['sig2']],
])("a router's reasoning details in the format %s go back, as far as that model takes them", async (format, kept) => {
  const script = [SEARCH, ['report_r1', {}]];
  const router = await startSystem(() => {
    const id = `call${router.requests.length}`;
    const [name, params] = script.shift() ?? [];
    const tool_calls = name && [{ id, type: 'function', function: { name, arguments: JSON.stringify(params) } }];
    const reasoning_details = [{ type: 'reasoning.encrypted', id, format, data: `sig${router.requests.length}` }];
    return { choices: [{ message: { role: 'assistant', content: 'So.', tool_calls, reasoning_details } }] };
  });
  onTestFinished(router.stop);
  const model = { provider: 'openai', name: 'maker/model', baseUrl: router.url };
  await createAgent({ client: shop.client, model }).run('sales figures');
  const { messages } = router.requests[2].body;
  expect(messages.flatMap(({ reasoning_details = [] }) => reasoning_details.map(({ data }) => data))).toEqual(kept);
});

test.each([
  ['anthropic', '/proxy/', ['/proxy/messages', '/proxy/v1/messages']],
  ['anthropic', '/v1', ['/v1/messages']],
  ['gemini', '', ['/models/m:generateContent', '/v1beta/models/m:generateContent']],
])("after a 404, %s's base URL '%s' is tried with the version that it lacks", async (provider, base, paths) => {
  const server = await startSystem((_request, response) => respond(response, 404));
  onTestFinished(server.stop);
  const model = { provider, name: 'm', baseUrl: server.url + base, apiKey: 'dummy' };
  await expect(createAgent({ client: shop.client, model }).run(GOAL)).rejects.toThrow('HTTP 404');
  expect(server.requests.map(({ path }) => path)).toEqual(paths);
});

test.each([
  ['openai', 'gpt-6', '{}'],
  ['openai', 'gpt-6', '{"output":[{"type":"message"}]}'],
  ['openai', 'gpt-6', '<html>Sign in</html>'],
  ['openai', 'm', '{"choices":[]}'],
  ['anthropic', 'm', '{}'],
  ['anthropic', 'm', '<p>12345678901234567890123</p>'],
  ['gemini', 'm', '{"candidates":7}'],
])("%s's %s answering %s is an error that names the cause", async (provider, name, body) => {
  const server = await startSystem((_request, response) => void response.end(body));
  onTestFinished(server.stop);
  const model = { provider, name, baseUrl: server.url, apiKey: 'dummy' };
  await expect(createAgent({ client: shop.client, model }).run(GOAL)).rejects.toThrow(
    `${name} answered with something that is no reply of the ${provider} API.`,
  );
});

test("a base URL as Anthropic's own SDK takes it is found out once", async () => {
  const { model, url, requests } = await shop.model('anthropic', [calls(LOOK), DONE]);
  await createAgent({ client: shop.client, model: { ...model, baseUrl: url } }).run(GOAL);
  expect(requests.map(({ path }) => path)).toEqual(['/messages', '/v1/messages', '/v1/messages']);
});
