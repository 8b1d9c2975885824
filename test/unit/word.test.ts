import { expect } from 'chai';
import fc from 'fast-check';
import { Word } from '../../src/text/word.js';

describe('Word', () => {
  it('is never missed, wherever the search starts', () => {
    const unit = fc.constantFrom('a', 'b', 'A', 'B');
    const words = fc.string({ unit, minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(words, fc.string({ unit, maxLength: 60, size: 'max' }), fc.nat(10), (word, text, from) => {
        const start = text.indexOf(word, from);
        fc.pre(start >= 0);
        expect(new Word(word).endIn(text, from)).to.be.within(from + word.length, start + word.length);
        expect(new Word(word).mayBeIn(text)).to.equal(true);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  it('passes over words that only end as it does', () => {
    const [word, others] = [new Word('resourceName'), 'Name logName methodName serviceName '];
    expect(word.mayBeIn(others)).to.equal(false);
    expect(word.endIn(`${others}resourceName`, 0)).to.equal(`${others}resourceName`.length);
  });
});
