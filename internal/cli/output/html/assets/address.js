// The view is kept after the # of the address, so that it survives a reload, a link and Back.

// Each is the id of a field, and its key in the address.
const KEPT_FIELDS = ["namespace", "role", "workload", "node", "left", "right", "sort", "at"];

/** @type {{typingIn?: string}} */
const address = {};

/** @param {string} id */
function usualValue(id) {
  if (id === "left") return runs[0].name;
  return id === "right" ? runs[runs.length - 1].name : "";
}

function readAddress() {
  const kept = new URLSearchParams(location.hash.slice(1));
  for (const id of KEPT_FIELDS) {
    field(id).value = kept.get(id) ?? "";
    // A list of runs stays empty if it is given a name that it lacks.
    field(id).value ||= usualValue(id);
  }
  // A link to a section, as in #faults, has no key.
  if (/^#[\w-]+$/.test(location.hash)) field("at").value = location.hash.slice(1);
  address.typingIn = undefined;
}

/**
 * writeAddress adds a step for Back. All that is typed in one field makes one step.
 * @param {string} [typingIn]
 */
function writeAddress(typingIn) {
  const changed = KEPT_FIELDS.filter(id => field(id).value !== usualValue(id));
  const kept = new URLSearchParams(changed.map(id => [id, field(id).value])).toString();
  if (kept === location.hash.slice(1)) return;
  if (typingIn && typingIn === address.typingIn) history.replaceState(null, "", `#${kept}`);
  else history.pushState(null, "", `#${kept}`);
  address.typingIn = typingIn;
}

/** @param {() => void} draw */
function followAddress(draw) {
  const follow = () => {
    readAddress();
    draw();
    // The browser would scroll before anything is drawn.
    if (typeof history.state?.scrolled === "number") scrollTo(0, history.state.scrolled);
    else goTo(field("at").value);
  };
  history.scrollRestoration = "manual";
  addEventListener("scrollend", () => history.replaceState({scrolled: scrollY}, ""));
  addEventListener("popstate", follow);
  // Left alone, a link to a section would put its name in place of the view.
  for (const anchor of document.querySelectorAll("nav a")) {
    anchor.addEventListener("click", event => {
      event.preventDefault();
      field("at").value = anchor.getAttribute("href")?.slice(1) ?? "";
      // Back is for views, and not for each step down the page.
      address.typingIn = "at";
      writeAddress("at");
      goTo(field("at").value);
    });
  }
  follow();
}
