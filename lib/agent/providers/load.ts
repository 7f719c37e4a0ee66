import type { LanguageModelV3 } from '@ai-sdk/provider';
import { type ModelSettings, PROVIDERS } from '../options.ts';
import { atBaseUrl } from './base-url.ts';
import { keepingDigits } from './digits.ts';

/** Each provider's library loads when a model of its kind is first asked. */

/** All that the loop needs of a model. */
export type Generator = Pick<LanguageModelV3, 'doGenerate'>;

export function settingsOf(model: string | ModelSettings): ModelSettings {
  const [, provider, name] = typeof model === 'string' ? (/^(\w+):(.*)$/.exec(model) ?? []) : [];
  const settings = typeof model === 'string' ? ({ provider, name } as ModelSettings) : model;
  if (PROVIDERS.includes(settings?.provider) && settings.name) return settings;
  throw new TypeError(`The model must be given as provider:name, and the provider be one of ${PROVIDERS.join(', ')}.`);
}

/** Its requests go through `send`. */
export async function loadModel(settings: ModelSettings, send: typeof fetch): Promise<Generator> {
  const { provider, name, baseUrl: baseURL, apiKey, region, credentials } = settings;
  if (provider === 'openai') return (await import('./openai.ts')).openAiModel(settings, send);
  if (provider === 'gemini') return (await import('./gemini.ts')).geminiModel(settings, keepingDigits(send));
  if (provider === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    const open = (url?: string) => createAnthropic({ baseURL: url, apiKey, fetch: keepingDigits(send) })(name);
    return atBaseUrl(baseURL || process.env.ANTHROPIC_BASE_URL, 'v1', open);
  }
  const { createAmazonBedrock } = await import('@ai-sdk/amazon-bedrock');
  const credentialProvider = credentials
    ? async () => credentials
    : (await import('@aws-sdk/credential-provider-node')).defaultProvider();
  return createAmazonBedrock({ baseURL, apiKey, region, credentialProvider, fetch: keepingDigits(send) })(name);
}
