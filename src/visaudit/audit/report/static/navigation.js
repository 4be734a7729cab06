// Keeps the menus and the viewer in the browser's history, and follows the page's links.
// A notebook's frame shares its history with the notebook, so a framed page leaves it alone.
const ownsHistory = window.top === window;
const menus = all("nav select");
let goingBack = false;

// An open viewer has a history entry of its own, so that Back closes it.
function saveState() {
  if (!ownsHistory || goingBack) return;
  const state = { choices: menus.map((menu) => menu.value), photo: openedPhoto() };
  try {
    const wasOpen = (history.state?.photo ?? null) !== null, isOpen = state.photo !== null;
    if (wasOpen && !isOpen) {
      history.back();
      goingBack = true;
    } else if (isOpen && !wasOpen) history.pushState(state, "");
    else history.replaceState(state, "");
  } catch {
    // Some sandboxes refuse these calls. The page works without them.
  }
}

function restoreState() {
  const { choices = [], photo = null } = (ownsHistory && history.state) || {};
  menus.forEach((menu, place) => {
    // The report may have been written again since, with other classes.
    menu.selectedIndex = Math.max(0, [...menu.options].findIndex((option) => option.value === choices[place]));
  });
  showChoices();
  if (document.querySelector(`[data-photo="${photo}"]`)) openPhoto(photo);
  else byId("viewer").close();
}

function showAllClasses() {
  byId("filter").value = "";
  showChoices();
  saveState();
}

function define(link, term) {
  const note = byId("definition"), box = link.getBoundingClientRect();
  note.firstElementChild.textContent = `${term.textContent}.`;
  note.lastElementChild.textContent = term.nextElementSibling.textContent;
  note.hidden = false;
  const left = Math.max(8, Math.min(box.left, document.documentElement.clientWidth - note.offsetWidth - 8));
  const top = box.bottom + note.offsetHeight + 8 > innerHeight ? box.top - note.offsetHeight - 6 : box.bottom + 6;
  Object.assign(note.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px` });
}

addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]'), photo = event.target.closest(".photo");
  byId("definition").hidden = true;
  if (photo) {
    openPhoto(Number(photo.dataset.photo));
    saveState();
  } else if (link) {
    event.preventDefault(); // In a notebook's frame, following a link would load the notebook itself.
    const target = byId(link.getAttribute("href").slice(1));
    if (link.matches(".term")) return define(link, target);
    if (target.closest("[hidden]")) showAllClasses();
    target.scrollIntoView();
  }
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape") byId("definition").hidden = true;
});
addEventListener("popstate", () => {
  if (!goingBack) return restoreState();
  goingBack = false;
  saveState(); // The reader may have opened another photo while the browser was going back.
});
addEventListener("pageshow", (event) => event.persisted && restoreState());
for (const menu of menus) {
  menu.onchange = () => {
    showChoices();
    saveState();
    if (menu.id === "filter") scrollTo(0, 0); // The class's verdict is in the header.
  };
}
byId("show-all").onclick = showAllClasses;
byId("close").onclick = () => byId("viewer").close();
byId("viewer").onclose = saveState;
restoreState();
