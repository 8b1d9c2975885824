/** The rarest first: a capital within a word, then any but the commonest letters of English. */
const RARE_LETTERS = [/(?<=.)[A-Z]/, /[^etaoinsr]/];

/**
 * A word to find in a lot of text. A search stops wherever its first letter stands, so a word is found several times
 * faster by its part from a rare letter on. Of the letters before that, only the first is compared. So the word is
 * never missed, but a look-alike can pass for it, as `rotationName` does for `resourceName`.
 */
export class Word {
  readonly #firstLetter: number;
  readonly #rareAt: number;
  readonly #rest: string;

  constructor(word: string) {
    this.#firstLetter = word.charCodeAt(0);
    this.#rareAt = RARE_LETTERS.map((letter) => word.search(letter)).find((index) => index >= 0) ?? 0;
    this.#rest = word.slice(this.#rareAt);
  }

  mayBeIn(text: string): boolean {
    return this.endIn(text, 0) >= 0;
  }

  mayBeTwiceIn(text: string): boolean {
    return this.endIn(text, this.endIn(text, 0)) >= 0;
  }

  /** The offset at which it or a look-alike next ends, or -1. */
  endIn(text: string, from: number): number {
    let at = text.indexOf(this.#rest, from + this.#rareAt);
    while (at >= 0 && text.charCodeAt(at - this.#rareAt) !== this.#firstLetter) at = text.indexOf(this.#rest, at + 1);
    return at < 0 ? -1 : at + this.#rest.length;
  }
}
