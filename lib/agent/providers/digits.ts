import { parse, stringify } from 'lossless-json';
import { isObject, type JsonObject } from '../../base/json.ts';
import { mayHaveLongNumber } from '../../base/long-numbers.ts';

/** The replies of Anthropic, Bedrock and Gemini, in that order. */
type ReplyBody = {
  content?: JsonObject[];
  output?: { message?: { content?: JsonObject[] } };
  candidates?: { content?: { parts?: JsonObject[] } }[];
};

/** These three send a call's arguments as an object, whose long numbers the library would round. As text they pass. */
export function keepingDigits(send: typeof fetch): typeof fetch {
  return async (...request) => withDigitsKept(await send(...request));
}

async function withDigitsKept(response: Response): Promise<Response> {
  if (!response.ok) return response;
  const text = await response.text();
  if (!mayHaveLongNumber(text)) return new Response(text, response);
  const body = parse(text) as ReplyBody;
  const parts = body.content ?? body.output?.message?.content ?? body.candidates?.[0]?.content?.parts ?? [];
  for (const part of parts.filter(isObject)) {
    const call = part.type === 'tool_use' ? part : (part.toolUse ?? part.functionCall);
    const field = part.functionCall ? 'args' : 'input';
    if (isObject(call) && isObject(call[field])) call[field] = stringify(call[field]) as string;
  }
  return new Response(stringify(body), response);
}
