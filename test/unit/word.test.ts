import { expect } from 'chai';
import fc from 'fast-check';
import { Word } from '../../src/text/word.js';

describe('Word', () => {
  it('is found where a plain search finds it', () => {
    const unit = fc.constantFrom('a', 'b', 'A', 'B');
    const words = fc.string({ unit, minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(words, fc.string({ unit, maxLength: 60, size: 'max' }), fc.nat(10), (word, text, from) => {
        const start = text.indexOf(word, from);
        expect(new Word(word).endIn(text, from)).to.equal(start < 0 ? -1 : start + word.length);
        expect(new Word(word).isIn(text)).to.equal(text.includes(word));
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});
