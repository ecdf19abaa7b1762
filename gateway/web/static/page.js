// Keeps the page current, and says so when it is not.

import "./chat.js";
import { remembered, request, showProblem, update, view } from "./server.js";

const POLL_SECONDS = 2;
const LIVE_SECONDS = 8;
const SLOW_SECONDS = 30;

const byId = (id) => document.getElementById(id);
const { site, notLive, unreachable } = document.body.dataset;
const headline = byId("headline");

let contact = null;
let newestPoll = 0;
let drawn = { of: null, due: 0, turn: 0 };

// A sleeping phone stops one clock, and a person can set the other.
const stamp = () => [Date.now(), performance.now()];
const secondsSince = (then) => Math.max(...stamp().map((now, n) => now - then[n])) / 1000;

function showLiveness(why) {
  const connected = contact !== null && secondsSince(contact) < LIVE_SECONDS;
  const live = connected && headline.dataset.running === "true";
  const words = headline.querySelector("b")?.textContent;
  if (connected || why || contact) byId("offline-why").textContent = connected ? words : (why ?? unreachable);
  if (!connected) contact = null;
  document.body.classList.toggle("live", live);
  document.body.classList.toggle("connected", connected);
  document.title = `${live ? words : notLive} · ${site}`;
}

async function poll() {
  const [asked, turn] = [stamp(), ++newestPoll];
  try {
    const html = await request("live", LIVE_SECONDS);
    if (turn !== newestPoll) return;
    update(html, "headline");
    contact = asked;
    showLiveness();
    if (drawn.of !== headline.dataset.charts || performance.now() > drawn.due) drawCharts();
  } catch (error) {
    if (turn !== newestPoll) return;
    contact = null;
    showLiveness(error.message);
  }
}

async function drawCharts() {
  const turn = drawn.turn + 1;
  drawn = { of: headline.dataset.charts, due: Infinity, turn };
  let problem = null;
  try {
    const html = await request("charts", SLOW_SECONDS);
    if (turn === drawn.turn) update(html, "charts");
  } catch (error) {
    problem = error;
  }
  if (turn !== drawn.turn) return;
  showProblem(byId("charts-problem"), problem);
  byId("charts").hidden = problem !== null;
  drawn.due = performance.now() + 1000 * (problem ? POLL_SECONDS : byId("charts").dataset.redraw);
}

function showChoice() {
  for (const button of byId("windows").children) {
    button.setAttribute("aria-pressed", button.dataset.window === (view.get("window") ?? ""));
  }
}

function choose(key, value) {
  if (value) view.set(key, value);
  else view.delete(key);
  history.replaceState(null, "", `?${view}`);
  showChoice();
  drawn.of = null;
  poll();
}

byId("windows").addEventListener("click", ({ target }) => {
  if ("window" in target.dataset) choose("window", target.dataset.window);
});

// A second tap lets go of a point, and the charts follow the gravest one again.
byId("cards").addEventListener("click", ({ target }) => {
  const point = target.closest(".card")?.dataset.point;
  if (point) choose("point", point === view.get("point") ? "" : point);
});

const dialog = byId("ack");
const form = dialog.querySelector("form");
let acknowledging = null;

byId("alerts").addEventListener("click", ({ target }) => {
  const { alert, level, title } = target.dataset;
  if (!alert) return;
  acknowledging = { alert, level };
  byId("ack-title").textContent = title;
  form.reset();
  form.elements.by.value = remembered("name") ?? "";
  showProblem(form.querySelector(".problem"), null);
  dialog.showModal();
  if (form.elements.by.value) form.querySelector(".primary").focus();
});

byId("ack-cancel").addEventListener("click", () => dialog.close());

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = form.querySelector(".primary");
  button.disabled = true;
  try {
    const [by, why] = [form.elements.by.value, form.elements.why.value];
    await request("ack", SLOW_SECONDS, { ...acknowledging, by, why });
    remembered("name", by.trim());
    dialog.close();
  } catch (error) {
    showProblem(form.querySelector(".problem"), error);
  }
  button.disabled = false;
  poll();
});

document.addEventListener("visibilitychange", () => {
  showLiveness();
  if (!document.hidden) poll();
});
setInterval(() => showLiveness(), 1000);
showChoice();

async function keepPolling() {
  await poll();
  setTimeout(keepPolling, POLL_SECONDS * 1000);
}
keepPolling();
