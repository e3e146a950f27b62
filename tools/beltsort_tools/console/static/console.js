// Sends forms without leaving the page, and keeps its live parts fresh. The server draws and escapes all markup.
import { watchBelt } from "./belt.js";
import { allowDragging } from "./region.js";

const POLL_MS = 1000;
const toast = document.getElementById("toast");
let toastTimer;
let drawings = 0;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function call(address, patienceMs, options = {}) {
  return fetch(address, { headers: { "X-Console": "script" }, signal: AbortSignal.timeout(patienceMs), ...options });
}

function say(message, isError) {
  toast.textContent = message;
  toast.className = isError ? "critical" : "ok";
  clearTimeout(toastTimer);
  if (!isError) toastTimer = setTimeout(() => (toast.textContent = ""), 8000);
}

async function messageOf(response) {
  const isJson = response.headers.get("Content-Type")?.includes("json");
  return isJson ? (await response.json()).message : `The console refused that: ${response.statusText}.`;
}

async function redraw() {
  const drawing = ++drawings;
  const response = await call(location.href, 60_000);
  if (!response.ok) return say(await messageOf(response), true);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("page");
  if (drawing !== drawings) return;
  const old = document.getElementById("page");
  old.replaceWith(document.adoptNode(fresh));
  if (old.dataset.view !== fresh.dataset.view) scrollTo(0, 0);
  enliven(fresh);
  fresh.querySelector("#job .note, .outcome[role], #prompt h2")?.scrollIntoView({ block: "nearest" });
}

async function refresh(part, last) {
  const response = await call(part.dataset.poll, 5000);
  if (response.status === 401) location.reload();
  if (!response.ok) return last;
  const html = await response.text();
  if (!part.isConnected) return html;
  if (html !== last) part.innerHTML = html;
  const scene = part.querySelector("[data-scene]")?.dataset.scene;
  const chooser = document.querySelector(".simulator select:not(:focus)");
  if (scene && chooser) chooser.value = scene;
  if (part.dataset.edition && part.dataset.edition !== response.headers.get("X-Edition")) await redraw();
  return html;
}

async function poll(part) {
  let last;
  while (part.isConnected) {
    await pause(part.querySelector(".working") ? POLL_MS / 3 : POLL_MS);
    if (document.hidden || !part.isConnected) continue;
    let isOffline = false;
    try {
      last = await refresh(part, last);
    } catch {
      isOffline = true;
    }
    // A page that has lost the box must not go on saying "Watching".
    if (part.id === "state") document.body.classList.toggle("offline", isOffline);
  }
}

function enliven(root) {
  root.querySelectorAll("[data-poll]").forEach(poll);
  root.querySelectorAll("[data-belt]").forEach((belt) => watchBelt(belt, call, pause));
  root.querySelectorAll("[data-region]").forEach(allowDragging);
}

function query(form, message) {
  const question = form.querySelector(".query");
  question.querySelector(".text").textContent = message;
  question.hidden = false;
  // The answer holds only for the weight that was queried.
  const withdraw = () => {
    question.hidden = true;
    form.elements.sure.checked = false;
  };
  form.elements.weight.addEventListener("input", withdraw, { once: true });
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const response = await call(address, 60_000, { method: "POST", body });
  if (response.status === 409) return query(form, await messageOf(response));
  if (!response.ok) return say(await messageOf(response), true);
  const { go, message } = await response.json();
  if (go) return location.assign(go);
  if (!("stay" in form.dataset)) await redraw();
  if (message) say(message, false);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  const isDisarm = event.submitter?.classList.contains("disarm");
  if ((form.ariaBusy && !isDisarm) || (form.dataset.ask && !confirm(form.dataset.ask))) return;
  toast.textContent = "";
  form.ariaBusy = "true";
  try {
    await send(form, event.submitter);
  } catch {
    const remedy = isDisarm ? "It may still be armed: press its button, or open the guard." : "Reload the page.";
    say(`The box did not answer. ${remedy}`, true);
  } finally {
    form.ariaBusy = null;
  }
});

document.addEventListener("change", (event) => event.target.closest("[data-on-change]")?.requestSubmit());
toast.addEventListener("click", () => (toast.textContent = ""));
document.addEventListener("input", () => (toast.textContent = ""));
enliven(document);
