// The conversation. Questions and answers only ever enter the page as text.

import { remembered, request } from "./server.js";

const ANSWER_SECONDS = 360;
const RATING_SECONDS = 40;
const MOST_LINES = 100;

const [form, talk, template] = ["ask", "talk", "answer"].map((id) => document.getElementById(id));
const randomName = () => `web-${crypto.getRandomValues(new Uint32Array(1))[0].toString(16)}`;
const user = remembered("user") ?? remembered("user", randomName());

function add(line) {
  talk.append(line);
  while (talk.children.length > MOST_LINES) talk.firstElementChild.remove();
  talk.scrollTop = line.offsetTop;
  return line;
}

function addText(className, textContent) {
  return add(Object.assign(document.createElement("li"), { className, textContent }));
}

function addAnswer({ id, answer }, origins) {
  const line = template.content.firstElementChild.cloneNode(true);
  line.dataset.id = id;
  line.querySelector("p").textContent = answer;
  line.querySelector("span").textContent = origins.join(" · ");
  add(line);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [input, button] = form.elements;
  const text = input.value.trim();
  if (!text) return;
  addText("question", text);
  const waiting = addText("answer", "…");
  form.reset();
  button.disabled = true;
  try {
    const reply = JSON.parse(await request("ask", ANSWER_SECONDS, { text, user }));
    waiting.remove();
    for (const late of reply.late) addAnswer(late, [template.dataset.late, late.question]);
    addAnswer(reply, [reply.time, template.dataset[reply.answered_by], ...reply.sources]);
  } catch (error) {
    waiting.remove();
    addText("problem", error.message);
    input.value ||= text;
  }
  button.disabled = false;
});

talk.addEventListener("click", async ({ target }) => {
  const pressed = target.closest("[data-rating]");
  if (!pressed || pressed.getAttribute("aria-pressed") === "true") return;
  const line = pressed.closest("li");
  try {
    await request("feedback", RATING_SECONDS, { answer: line.dataset.id, rating: pressed.dataset.rating, user });
    for (const thumb of line.querySelectorAll("button")) thumb.setAttribute("aria-pressed", thumb === pressed);
  } catch (error) {
    addText("problem", error.message);
  }
});
