/** Why a document cannot be read. The message never quotes the text, which may be a Secret's. */
export class ParseError extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

export class LimitError extends ParseError {}
