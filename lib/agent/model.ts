import { APICallError, type LanguageModelV3CallOptions, type LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { sleep } from '../client/retry.ts';
import type { ToolFormat } from '../contract/api/queries.ts';
import type { AgentOptions, AgentRun } from './options.ts';
import { type Generator, loadModel, settingsOf } from './providers/load.ts';

export type ModelRequest = Pick<LanguageModelV3CallOptions, 'prompt' | 'tools'>;
export type Model = ReturnType<typeof openModel>;

const TEMPERATURE = 0.2;
/** Claude refuses a temperature from Opus 4.7 on, and Google advises against one from Gemini 3 on. */
const OWN_TEMPERATURE = /claude-(?:opus-4-[7-9]|[a-z]+-[5-9])\b|gemini-(?![12]\b)/;
const RETRIES = 4;
const LONGEST_WAIT_SECONDS = 60;

export function openModel(given: AgentOptions['model']) {
  const source = typeof given === 'object' && given && 'doGenerate' in given ? given : settingsOf(given);
  const own = !('doGenerate' in source);
  if (!own && source.specificationVersion !== 'v3') {
    throw new TypeError('A model object must come from a provider package for version 6 of the AI SDK.');
  }
  const name = own ? source.name : source.modelId;
  const { provider } = source;
  let loaded: Generator | undefined;
  let usual = OWN_TEMPERATURE.test(name) ? undefined : TEMPERATURE;

  let successes = 0;
  const send: typeof fetch = async (...request) => {
    const response = await fetch(...request);
    if (response.ok) successes++;
    return response;
  };

  /** Asking has no effect, so whatever may pass is tried again. */
  async function ask(run: AgentRun, question: ModelRequest): Promise<LanguageModelV3GenerateResult> {
    const { signal, maxOutputTokens, modelTimeoutSeconds } = run;
    loaded ??= own ? await loadModel(source, send) : source;
    for (let tries = 0; ; tries++) {
      const timeout = AbortSignal.timeout(Math.ceil(modelTimeoutSeconds * 1000));
      const abortSignal = signal ? AbortSignal.any([signal, timeout]) : timeout;
      const temperature = run.temperature ?? usual;
      const successesBefore = successes;
      try {
        return await loaded.doGenerate({ ...question, temperature, maxOutputTokens, abortSignal });
      } catch (error) {
        signal?.throwIfAborted();
        if (timeout.aborted) throw new Error(`${name} gave no answer in ${modelTimeoutSeconds} s.`);
        // The libraries check only a part of a reply, and trip over the rest with errors of any kind.
        if (APICallError.isInstance(error) ? isUnreadable(error) : successes > successesBefore) {
          const said = `${name} answered with something that is no reply of the ${provider} API.`;
          throw new Error(`${said} Check the base URL, and any proxy on the way.`, { cause: error });
        }
        if (!APICallError.isInstance(error)) throw error;
        const { statusCode, message, isRetryable, responseHeaders } = error;
        // Providers have no common code for a setting that a model does not take.
        if (statusCode === 400 && /temperature/i.test(message) && temperature !== run.temperature) {
          usual = undefined;
          continue;
        }
        const cause = `${name} failed${statusCode ? ` with HTTP ${statusCode}` : ''}: ${message}`;
        const seconds = Number(responseHeaders?.['retry-after'] ?? Number.NaN);
        const wait = seconds >= 0 ? seconds : 0.5 * 2 ** tries;
        if (!isRetryable || tries >= RETRIES || wait > LONGEST_WAIT_SECONDS) throw new Error(cause, { cause: error });
        run.tell({ type: 'retry', message: `Asking again in ${wait} s. ${cause}` });
        await sleep(wait, signal);
      }
    }
  }

  return {
    name,
    format: formatOf(provider),
    /** Long numbers in a call's arguments are known to arrive with every digit. */
    exact: own,
    /** Google's library cannot declare an object with free keys. */
    takesFreeObjects: own || formatOf(provider) !== 'gemini',
    takesExamples: /^anthropic\b/.test(provider),
    ask,
  };
}

const isUnreadable = ({ statusCode = 500, responseBody }: APICallError): boolean =>
  statusCode < 300 && responseBody !== undefined;

/** How the gateway writes the tools. Anthropic's format is plain JSON Schema, which suits any other provider too. */
function formatOf(provider: string): ToolFormat {
  if (/bedrock/.test(provider)) return 'bedrock';
  if (/^(openai|azure)\b/.test(provider)) return 'openai';
  return /^(gemini|google)\b/.test(provider) ? 'gemini' : 'anthropic';
}
