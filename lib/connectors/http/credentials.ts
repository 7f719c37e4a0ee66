import type { Auth } from '../../contract/system.ts';
import type { Failure, ReadCredential } from '../connector.ts';
import { type Credential, credentialOf } from './auth.ts';

export type CredentialRequest = { namespace: string; auth: Auth; origin: string; deadline: number };
export type FetchCredential = (request: CredentialRequest, fresh?: boolean) => Promise<Credential | Failure>;

/** Reads a system's credential within a deadline. Never throws. */
export function credentialsFrom(read: ReadCredential): FetchCredential {
  // Building a scrubber costs far more than using it.
  const built = new WeakMap<Auth, Credential>();

  return async ({ namespace, auth, origin, deadline }, fresh) => {
    let timer: NodeJS.Timeout | undefined;
    try {
      const found = await new Promise<Awaited<ReturnType<ReadCredential>>>((resolve, reject) => {
        timer = setTimeout(reject, Math.max(deadline - Date.now(), 1));
        read(namespace, auth.secret, origin, fresh).then(resolve, reject);
      });
      const known = built.get(auth);
      if ('value' in found && known?.stored === found.value) return known;
      const credential = 'value' in found ? credentialOf(auth, found.value) : found;
      if ('problem' in credential) return { code: 'credential_invalid', message: credential.problem };
      built.set(auth, credential);
      return credential;
    } catch (error) {
      const cause = error instanceof Error ? error.name : 'no answer in time';
      return { code: 'interrupted', message: `The gateway could not read the secret ${auth.secret} (${cause}).` };
    } finally {
      clearTimeout(timer);
    }
  };
}
