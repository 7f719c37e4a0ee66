import { type DemoSystem, newId } from './serve.ts';

/** Shows a line to whoever runs the example, in place of the person who would get it. */
export type Show = (line: string) => void;

export function messengerSystem(name: string, show: Show): DemoSystem {
  return ({ route, body }) => {
    if (route !== 'POST /v1/messages') return undefined;
    show(`[${name}] to ${body.to}: ${body.text}`);
    return [201, { id: newId('MSG') }];
  };
}

export function helpdeskSystem(show: Show): DemoSystem {
  return ({ route, body }) => {
    if (route !== 'POST /v1/tickets') return undefined;
    const id = newId('TK');
    show(`[helpdesk] ${id} about ${body.reference}: ${body.subject}. ${body.details}`);
    return [201, { id }];
  };
}
