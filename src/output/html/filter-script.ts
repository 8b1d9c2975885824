/** Runs in the page. It only hides and unfolds what is there, and never builds markup. */
export const FILTER_SCRIPT = `
const FEW_ENOUGH_TO_UNFOLD = 200;
const filter = document.getElementById('filter');
const search = filter.querySelector('[type=search]');
const all = (root, selector) => [...root.querySelectorAll(selector)];
const containers = all(document, '.owner, .more, article');
const folds = all(document, 'details').map((element) => ({ element, open: element.open }));
let findings;

function indexFindings() {
  return all(document, '.owner').flatMap((owner) =>
    all(owner, 'article').flatMap((entry) => {
      const context = owner.querySelector('h3').textContent + ' ' + entry.querySelector('header').textContent;
      return all(entry, '.finding').map((element) => {
        return { element, tone: entry.dataset.tone, text: (context + element.textContent).toLowerCase() };
      });
    }),
  );
}

function applyFilter() {
  findings ??= indexFindings();
  const words = search.value.toLowerCase().split(/\\s+/).filter(Boolean);
  const tones = all(filter, ':checked').map(({ value }) => value);
  const occupied = new Set();
  let shown = 0;
  for (const { element, tone, text } of findings) {
    element.hidden = !tones.includes(tone) || !words.every((word) => text.includes(word));
    if (element.hidden) continue;
    shown++;
    for (let parent = element; parent && !occupied.has(parent); parent = parent.parentElement) occupied.add(parent);
  }
  const narrowed = shown < findings.length;
  for (const container of containers) container.hidden = !occupied.has(container);
  for (const { element, open } of folds) element.open = open || (narrowed && shown <= FEW_ENOUGH_TO_UNFOLD);
  const [some, total] = [shown, findings.length].map((amount) => amount.toLocaleString('en'));
  filter.querySelector('output').textContent = narrowed ? some + ' of ' + total + ' findings' : '';
}

filter.addEventListener('input', applyFilter);
filter.hidden = false;
addEventListener('beforeprint', () => folds.forEach(({ element }) => (element.open = true)));
`;
