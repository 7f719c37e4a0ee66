import { clip } from '../contract/text.ts';

export class ExpressionError extends Error {
  readonly expression: string;

  constructor(expression: string, cause: string) {
    super(`\`${clip(expression.trim(), 200)}\` cannot be evaluated: ${clip(cause, 300)}`);
    this.expression = expression;
  }
}
