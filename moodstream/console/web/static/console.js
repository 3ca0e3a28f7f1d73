// Every page works without this script. It adds the keys, keeps the queue fresh, and renews the claim on a case.
"use strict";

const EVERY_MS = 3000;
// A reviewer who has touched nothing for this long has left, and their claim is allowed to lapse.
const IDLE_MS = 15 * 60 * 1000;
const $ = (selector) => document.querySelector(selector);

function showLocalTimes() {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of document.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = format.format(new Date(time.dateTime));
  }
}

// One line above the page, which screen readers announce. It is left alone while it says the same.
function tell(text, linkText, href = location.pathname + location.search) {
  const news = $("#news");
  if ((news.dataset.text ?? "") === text) return;
  news.dataset.text = text;
  news.replaceChildren();
  if (!text) return;
  const line = Object.assign(document.createElement("p"), { className: "notice warning", textContent: `${text} ` });
  if (linkText) line.append(Object.assign(document.createElement("a"), { href, textContent: linkText }));
  news.append(line);
}

// A page that is left open must not go on showing words that the console would no longer give it.
function withdrawWords(...news) {
  $(".reading")?.replaceChildren();
  tell(...news);
}

// Asks again and again, and says so when it cannot: a page that has silently stopped would look like a quiet one.
function poll(url, options, handle) {
  async function ask() {
    try {
      const response = await fetch(url, { ...options(), redirect: "manual", signal: AbortSignal.timeout(10000) });
      const signedOut = response.type === "opaqueredirect" || response.status === 403;
      if (signedOut) withdrawWords("You have been signed out.", "Sign in");
      else if (response.status === 404) withdrawWords("This case has been erased.");
      else if (!response.ok) throw new Error(response.statusText);
      else await handle(response);
    } catch {
      tell("The console is not answering, so this page may be out of date. Still trying.");
    }
    setTimeout(ask, EVERY_MS);
  }
  setTimeout(ask, EVERY_MS);
}

function followQueue(live) {
  let last = "";
  poll(location.href, () => ({ headers: { "X-Live": "1" } }), async (response) => {
    const html = await response.text();
    tell("");
    if (html === last) return;
    const focused = live.contains(document.activeElement) && document.activeElement.id;
    live.innerHTML = last = html;
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    const urgent = Number($("[data-urgent]").dataset.urgent);
    document.title = `${urgent ? `(${urgent} urgent) ` : ""}Queue · moodstream`;
  });
}

function followCase(shown) {
  let touched = Date.now();
  for (const type of ["keydown", "pointerdown", "pointermove", "scroll", "focus"]) {
    addEventListener(type, () => (touched = Date.now()), { passive: true });
  }
  const options = () => {
    const working = shown.holder === shown.me && Date.now() - touched < IDLE_MS;
    const body = new URLSearchParams({ csrfmiddlewaretoken: $("[name=csrfmiddlewaretoken]").value });
    if (working) body.set("working", "1");
    return { method: "POST", body };
  };
  poll(shown.presence, options, async (response) => {
    const now = await response.json();
    const deleted = now.deletions !== Number(shown.deletions);
    const show = deleted ? withdrawWords : tell;
    if (now.newest_urgent > Number(shown.newest)) show("An urgent alert has come for this case.", "Show it");
    else if (now.newest > Number(shown.newest)) show("A new alert has come for this case.", "Show it");
    else if (deleted) withdrawWords("One of their writings has just been deleted on the platform.", "Show the rest");
    else if (String(now.open) !== shown.open) tell(`This case has been ${now.open ? "reopened" : "closed"}.`, "Reload");
    else if (now.holder === shown.holder) tell(now.urgent_waiting ? "An urgent case is waiting." : "", "See it", "/");
    else if (now.holder === shown.me) tell("This case has been handed to you.", "Reload");
    else if (now.holder) tell(`${now.holder} has this case now.`, "Reload");
    else tell("This case has gone back to the queue.", "Take it");
  });
}

// A note that is being written outlives a reload, as when a new alert is shown, and a failure to send it.
function keepDraft(note) {
  const key = `note:${$("#case").dataset.me}:${location.pathname}`;
  note.value ||= sessionStorage.getItem(key) ?? "";
  note.addEventListener("input", () => sessionStorage.setItem(key, note.value));
  note.form.addEventListener("submit", () => sessionStorage.setItem("sent", key));
}

// The server answers a form that it has taken with a redirect from the case's page. The sign-in page has no script.
function dropSavedDraft() {
  const key = sessionStorage.getItem("sent");
  sessionStorage.removeItem("sent");
  const redirected = performance.getEntriesByType("navigation")[0]?.redirectCount;
  if (key && redirected && key.endsWith(new URL(document.referrer || location).pathname)) sessionStorage.removeItem(key);
}

// A second press while the first is on its way would be answered with "already closed".
function submitOnce(form) {
  let sent = false;
  form.addEventListener("submit", (event) => (sent ? event.preventDefault() : (sent = true)));
  addEventListener("pageshow", () => (sent = false));
}

function moveInQueue(step) {
  const rows = [...document.querySelectorAll(".row")];
  const at = rows.indexOf(document.activeElement);
  rows[at < 0 ? 0 : at + step]?.focus();
}

function onKey(event) {
  const { target } = event;
  const key = event.key?.toLowerCase();
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (key === "escape") target.blur();
    if (key === "enter" && target.id === "note" && (event.ctrlKey || event.metaKey)) $("#add-note").click();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || !$("[data-shortcuts=on]")) return;
  if (key === "j" || key === "k") return moveInQueue(key === "j" ? 1 : -1);
  const control = $(`[data-key="${CSS.escape(key)}"]`);
  if (!control || event.repeat) return;
  event.preventDefault();
  if (control.matches("textarea, select, [type=search]")) control.focus();
  else control.click();
}

showLocalTimes();
dropSavedDraft();
addEventListener("keydown", onKey);
if ($("#live")) followQueue($("#live"));
if ($("#case")) {
  followCase($("#case").dataset);
  keepDraft($("#note"));
  submitOnce($("#decide"));
}
if ($("#awaited")) {
  setInterval(async () => {
    const response = await fetch(location.href, { redirect: "manual" });
    if (response.status !== 404) location.reload();
  }, EVERY_MS);
}
