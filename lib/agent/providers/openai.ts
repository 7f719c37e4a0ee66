import { APICallError } from '@ai-sdk/provider';
import { objectIn } from '../../base/json.ts';
import type { ModelSettings } from '../options.ts';
import type { Generator } from './load.ts';
import { keepingReasoningDetails } from './reasoning-details.ts';

/**
 * `openai` names both OpenAI and the servers that imitate it. OpenAI's reasoning models take tools only through the
 * Responses API, and most other servers have only Chat Completions.
 */

type Api = 'responses' | 'chat';

const OPENAI_URL = 'https://api.openai.com/v1';
const REASONING_MODEL = /^(?:o\d|gpt-(?:[5-9]|[1-9]\d\b(?!-turbo)))/;

export function openAiModel({ name, baseUrl, apiKey: given }: ModelSettings, send: typeof fetch): Generator {
  const url = baseUrl || process.env.OPENAI_BASE_URL;
  const apiKey = given ?? process.env.OPENAI_API_KEY;
  if (!url && !apiKey) throw new Error('Set OPENAI_API_KEY, or give the base URL of a server that needs no key.');
  const baseURL = url || OPENAI_URL;
  if (!URL.canParse(baseURL)) throw new Error("The model's base URL must be like http://localhost:8080/v1.");
  const atOpenAi = /(?:^|\.)api\.openai\.com$/.test(new URL(baseURL).hostname);
  const reasons = REASONING_MODEL.test(name);
  const guess: Api = atOpenAi || reasons ? 'responses' : 'chat';

  async function open(api: Api): Promise<Generator> {
    if (api === 'chat' && !reasons) {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      return keepingReasoningDetails(createOpenAICompatible({ name: 'openai', baseURL, apiKey, fetch: send })(name));
    }
    const { createOpenAI } = await import('@ai-sdk/openai');
    // The library insists on a key, which a proxy may not need.
    const openai = createOpenAI({ baseURL, apiKey: apiKey || 'none', fetch: send });
    if (api === 'chat') return openai.chat(name);
    // With nothing stored at OpenAI, the reasoning comes back encrypted and lives in the run's state. A model that
    // refused Chat Completions reasons too, though the library cannot tell from its name.
    const providerOptions = { openai: { store: false, ...(guess === 'chat' && { forceReasoning: true }) } };
    return { doGenerate: (options) => openai.responses(name).doGenerate({ ...options, providerOptions }) };
  }

  let known: Api | undefined = atOpenAi ? guess : undefined;
  return {
    async doGenerate(options) {
      try {
        return await (await open(known ?? guess)).doGenerate(options);
      } catch (error) {
        if (atOpenAi || !isWrongApi(error)) throw error;
        const other = endsWith(error, '/responses') ? 'chat' : 'responses';
        const result = await (await open(other)).doGenerate(options);
        known = other;
        return result;
      }
    },
  };
}

const endsWith = ({ url }: APICallError, path: string): boolean => url.endsWith(path);

/** The server has no Responses API, or its model refuses Chat Completions: it names the other route, or `max_tokens`. */
function isWrongApi(error: unknown): error is APICallError {
  if (!APICallError.isInstance(error)) return false;
  const { statusCode = 0, responseBody = '' } = error;
  if (endsWith(error, '/responses')) return [404, 405, 501].includes(statusCode);
  const { code, param } = (objectIn(responseBody)?.error ?? {}) as { code?: string; param?: string };
  const refused = responseBody.includes('v1/responses') || (code === 'unsupported_parameter' && param === 'max_tokens');
  return [400, 404].includes(statusCode) && refused;
}
