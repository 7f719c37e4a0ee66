import { hash } from 'node:crypto';

/** 128 bits of SHA-256 in hex: the name of stored content, and the base of derived ids. */
export function digest(content: string | Uint8Array): string {
  return hash('sha256', content, 'hex').slice(0, 32);
}
