/** The rarest first: a capital within a word, then any but the commonest letters of English. */
const RARE_LETTERS = [/(?<=.)[A-Z]/, /[^etaoinsr]/];

/**
 * A word to find in a lot of text. A search stops wherever its first letter stands, so a word is found several times
 * faster by its part from a rare letter on.
 */
export class Word {
  /** The character codes before the rare letter. */
  readonly #lead: readonly number[];
  readonly #rest: string;

  constructor(word: string) {
    const rare = RARE_LETTERS.map((letter) => word.search(letter)).find((index) => index >= 0) ?? 0;
    this.#lead = Array.from({ length: rare }, (_, index) => word.charCodeAt(index));
    this.#rest = word.slice(rare);
  }

  isIn(text: string): boolean {
    return this.endIn(text, 0) >= 0;
  }

  /** The offset at which it next ends, or -1. */
  endIn(text: string, from: number): number {
    let at = text.indexOf(this.#rest, from + this.#lead.length);
    while (at >= 0 && !this.#leadEndsAt(text, at)) at = text.indexOf(this.#rest, at + 1);
    return at < 0 ? -1 : at + this.#rest.length;
  }

  /** Most misses differ in the last letter or two, which is quicker to see than `endsWith` is to call. */
  #leadEndsAt(text: string, end: number): boolean {
    const lead = this.#lead;
    for (let back = 1; back <= lead.length; back++) {
      if (text.charCodeAt(end - back) !== lead[lead.length - back]) return false;
    }
    return true;
  }
}
