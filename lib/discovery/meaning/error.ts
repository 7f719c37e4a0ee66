type Details = {
  /** `input`: fewer or shorter texts may pass. `passing`: the same request may pass later. */
  kind?: 'input' | 'passing';
  retryAfterMs?: number;
  /** The server's own words. They can quote the texts that it was sent, so they are no part of the message. */
  said?: string;
};

export class EmbeddingError extends Error {
  override name = 'EmbeddingError';
  readonly details: Details;

  constructor(message: string, details: Details = {}) {
    super(message);
    this.details = details;
  }
}
