/** Works the result out once for each object, which must not change afterwards. */
export function memoize<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const known = new WeakMap<Key, Result>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Result;
  };
}

/** The same for a result that rests on one object and on some plain values, which `identify` picks from the arguments. */
export function memoizeBy<Args extends unknown[], Result>(
  identify: (...args: Args) => [object, ...unknown[]],
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  const resultsFor = memoize<object, Map<string, Result>>(() => new Map());
  return (...args) => {
    const [object, ...values] = identify(...args);
    const [known, key] = [resultsFor(object), JSON.stringify(values)];
    if (!known.has(key)) known.set(key, compute(...args));
    return known.get(key) as Result;
  };
}
