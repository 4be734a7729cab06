"use strict";
// Names reach the page only through textContent, so that they stay text.
const byId = (id) => document.getElementById(id);
const { photos, ablation } = JSON.parse(byId("data").textContent);
const floats = (text) => new Float32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const arrays = ablation && { logits: floats(ablation.logits), strengths: floats(ablation.strengths), drops: floats(ablation.drops) };

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function filterByClass(name) {
  for (const card of document.querySelectorAll(".finding, .subject")) {
    card.hidden = name !== "" && card.dataset.class !== name && card.dataset.scored !== name;
  }
  if (byId("none-here")) byId("none-here").hidden = !!document.querySelector(".finding:not([hidden])");
}

function sortFindings(key) {
  const compare = key === "class" ? (a, b) => a.localeCompare(b) : (a, b) => a - b;
  const cards = [...document.querySelectorAll(".finding")];
  cards.sort((a, b) => compare(a.dataset[key], b.dataset[key]) || a.dataset.rank - b.dataset.rank);
  byId("findings")?.append(...cards);
}

function logitsWithout(photo, places) {
  const classes = ablation.classes.length, chosen = ablation.chosen[photo];
  const logits = Array.from(arrays.logits.subarray(photo * classes, (photo + 1) * classes));
  for (const place of places) {
    const strength = arrays.strengths[photo * chosen.length + place];
    for (let k = 0; k < classes; k++) logits[k] -= strength * arrays.drops[chosen[place] * classes + k];
  }
  return logits;
}

const ranking = (logits) => logits.map((_, k) => k).sort((a, b) => logits[b] - logits[a]);

function likeliest(logits) {
  const order = ranking(logits), weight = (logit) => Math.exp(logit - logits[order[0]]);
  const total = logits.reduce((sum, logit) => sum + weight(logit), 0);
  const chance = (logit) => (ablation.independent ? 1 / (1 + Math.exp(-logit)) : weight(logit) / total);
  return order.slice(0, 5).map((k) => [ablation.classes[k], chance(logits[k])]);
}

function showPrediction(photo) {
  const off = [...byId("switches").children].flatMap((button, place) => (button.ariaPressed === "false" ? [place] : []));
  const top = off.length ? likeliest(logitsWithout(photo, off)) : photos[photo].top;
  const before = photos[photo].top[0][0], changed = top[0][0] !== before;
  byId("verdict").textContent = changed ? `Now ${top[0][0]}, was ${before}` : `Predicted: ${before}`;
  byId("verdict").classList.toggle("changed", changed);
  byId("chances").replaceChildren(...top.map(([name, chance]) => {
    const row = element("div", "", "chance");
    row.style.setProperty("--share", `${100 * chance}%`);
    row.append(element("span", name), element("span", `${(100 * chance).toFixed(1)}%`, "number"));
    return row;
  }));
}

function conceptSwitches(photo) {
  const [first, second] = ranking(logitsWithout(photo, [])), lead = (logits) => logits[first] - logits[second];
  return ablation.chosen[photo].map((concept, place) => {
    const lacking = arrays.strengths[photo * ablation.chosen[photo].length + place] < 0;
    const opposes = lead(logitsWithout(photo, [place])) > lead(logitsWithout(photo, []));
    const button = element("button", (lacking ? "lack of " : "") + ablation.concepts[concept], opposes ? "opposes" : "");
    button.ariaPressed = "true";
    button.onclick = () => {
      button.ariaPressed = String(button.ariaPressed === "false");
      showPrediction(photo);
    };
    return button;
  });
}

function openPhoto(photo, source) {
  byId("viewer-name").textContent = photos[photo].name;
  byId("viewer-label").textContent = photos[photo].label === null ? "" : `Labelled ${photos[photo].label}`;
  byId("viewer-image").src = source;
  byId("ablation").hidden = !ablation;
  byId("switches").replaceChildren(...(ablation ? conceptSwitches(photo) : []));
  byId("reset").onclick = () => openPhoto(photo, source);
  showPrediction(photo);
  if (!byId("viewer").open) byId("viewer").showModal();
}

for (const button of document.querySelectorAll(".photo")) {
  button.onclick = () => openPhoto(Number(button.dataset.photo), button.querySelector("img").src);
}
// In a notebook's frame, following a link would load the notebook itself.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.onclick = (event) => {
    event.preventDefault();
    if (byId("filter")) filterByClass((byId("filter").value = ""));
    byId(link.getAttribute("href").slice(1)).scrollIntoView();
  };
}
byId("filter")?.addEventListener("change", (event) => filterByClass(event.target.value));
byId("sort")?.addEventListener("change", (event) => sortFindings(event.target.value));
byId("close").onclick = () => byId("viewer").close();
