// Filters and sorts the page. Names reach it only through textContent, so that they stay text.
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const LEAD_FINDINGS = 3;
const wholeAudit = { headline: byId("headline").textContent, scope: byId("scope").textContent };

function filterByClass(option) {
  const title = option?.value ?? "", { headline, scope } = title ? option.dataset : wholeAudit;
  byId("headline").textContent = headline;
  byId("scope").textContent = scope;
  byId("filtered").hidden = !title;
  document.body.classList.toggle("one-class", title !== "");
  for (const part of all("[data-classes]")) part.hidden = title !== "" && !JSON.parse(part.dataset.classes).includes(title);
  // A heading or a table goes when all that it holds has gone.
  for (const holder of all("[data-needs]")) holder.hidden = all(holder.dataset.needs).every((part) => part.hidden);
  if (title && byId("untested")?.hidden === false) byId("untested").open = true;
}

function compareKeys(first, second) {
  if (first === null || second === null) return (first === null) - (second === null);
  return typeof first === "string" ? first.localeCompare(second, undefined, { numeric: true }) : first - second;
}

function sortCards(order) {
  const key = order === "class" ? "name" : order;
  const cards = all("[data-sort]").map((card) => [card, JSON.parse(card.dataset.sort)]);
  cards.sort(([, first], [, second]) => compareKeys(first[key], second[key]) || first.rank - second.rank);
  for (const [card] of cards) card.parentNode.append(card);
}

function shortenLead() {
  const rest = all("#lead li:not([hidden])").slice(LEAD_FINDINGS);
  for (const item of rest) item.hidden = true;
  if (byId("more")) Object.assign(byId("more"), { hidden: !rest.length, textContent: `And ${rest.length} more, below.` });
}

let sortedBy = "rank";

// Makes the page agree with its two menus.
function showChoices() {
  const order = byId("sort")?.value ?? sortedBy;
  if (order !== sortedBy) sortCards((sortedBy = order));
  filterByClass(byId("filter")?.selectedOptions[0]);
  shortenLead();
}
