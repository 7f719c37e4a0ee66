import { createGoogleGenerativeAI } from '@ai-sdk/google';
import type { LanguageModelV3FunctionTool } from '@ai-sdk/provider';
import type { ModelSettings } from '../options.ts';
import { atBaseUrl } from './base-url.ts';
import type { Generator } from './load.ts';

export function geminiModel({ name, baseUrl, apiKey }: ModelSettings, send: typeof fetch): Generator {
  const { env } = process;
  const key = apiKey ?? (env.GEMINI_API_KEY || env.GOOGLE_API_KEY || env.GOOGLE_GENERATIVE_AI_API_KEY);
  if (!key) throw new Error('Set GEMINI_API_KEY.');
  return atBaseUrl(baseUrl || env.GEMINI_BASE_URL, 'v1beta', (baseURL) => ({
    doGenerate({ tools, ...options }) {
      const fetch = tools ? declaring(tools as LanguageModelV3FunctionTool[], send) : send;
      return createGoogleGenerativeAI({ apiKey: key, baseURL, fetch })(name).doGenerate(options);
    },
  }));
}

/**
 * Adds the tools to the request as the gateway wrote them for Gemini. The library would convert every schema to
 * `parameters` again, which loses bounds and cannot express an object with free keys.
 */
function declaring(tools: LanguageModelV3FunctionTool[], send: typeof fetch): typeof fetch {
  const functionDeclarations = tools.map(({ name, description, inputSchema, providerOptions }) => ({
    name,
    description,
    [providerOptions?.reach?.openapi ? 'parameters' : 'parametersJsonSchema']: inputSchema,
  }));
  return (url, init) => {
    const body = JSON.stringify({ ...JSON.parse(init?.body as string), tools: [{ functionDeclarations }] });
    return send(url, { ...init, body });
  };
}
