"use strict";
// Everything from a run goes in through textContent, so none of it is ever parsed as markup.
const PAGE = 50;
const DIFF_LINES = { "+": "added", "-": "removed", "@": "hunk" };
const byId = (id) => document.getElementById(id);
const grid = byId("grid");
const dialog = byId("evidence");
const rows = [...grid.tBodies[0].rows];
let limit = PAGE;
let preferredPart = "Diff";

function filterRows() {
  const wanted = byId("search").value.toLowerCase();
  const kind = byId("kind").value;
  let matches = 0;
  for (const row of rows) {
    const match = (!kind || row.dataset.kind === kind) && row.cells[0].textContent.toLowerCase().includes(wanted);
    if (match) matches += 1;
    row.hidden = !match || matches > limit;
  }
  const count = (number) => number.toLocaleString("en");
  byId("shown").textContent = `Showing ${count(Math.min(limit, matches))} of ${count(matches)}.`;
  byId("more").hidden = matches <= limit;
}

function unpack(row) {
  const bytes = Uint8Array.from(atob(row.querySelector("script").textContent), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function offer(nav, labels, first, choose) {
  const buttons = labels.map((label) => element("button", label));
  const press = (chosen) => {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    choose(chosen);
  };
  buttons.forEach((button, index) => button.addEventListener("click", () => press(index)));
  nav.replaceChildren(...buttons);
  if (buttons.length) press(first);
}

function step([kind, heading, text]) {
  const shown = element("details", "", `step ${kind}`);
  shown.open = kind !== "aside";
  shown.append(element("summary", heading), text || "(empty)");
  return shown;
}

function drawn(title, text) {
  if (!text) return ["(empty)"];
  if (title === "Steps") return JSON.parse(text).map(step);
  if (title === "Diff") return text.split("\n").map((line) => element("span", line, DIFF_LINES[line[0]]));
  return [text];
}

function showText(title, text) {
  byId("text").replaceChildren(...drawn(title, text));
  byId("text").scrollTop = 0;
}

function showTrial(trial, texts) {
  const titles = Object.keys(trial.parts);
  byId("summary").textContent = trial.summary;
  showText("", "This report holds no prompt, diff or log for this trial.");
  offer(byId("parts"), titles, Math.max(0, titles.indexOf(preferredPart)), (index) => {
    preferredPart = titles[index];
    showText(preferredPart, texts[trial.parts[preferredPart]]);
  });
}

async function openCell(cell) {
  const row = cell.parentElement;
  const { tools, texts } = await unpack(row);
  const trials = tools[cell.cellIndex - 1];
  byId("evidence-title").textContent = grid.tHead.rows[0].cells[cell.cellIndex].textContent;
  byId("evidence-task").textContent = row.cells[0].textContent;
  byId("summary").textContent = "";
  byId("parts").replaceChildren();
  showText("", "No trial has been run yet.");
  const labels = trials.map((trial) => `Trial ${trial.number}: ${trial.outcome}`);
  offer(byId("trials"), labels, 0, (index) => showTrial(trials[index], texts));
  dialog.showModal();
}

grid.addEventListener("click", (event) => {
  if (event.target.closest("button")) openCell(event.target.closest("td"));
});
dialog.addEventListener("click", (event) => {
  if (event.target === dialog || event.target.id === "close") dialog.close();
});
byId("filters").addEventListener("input", () => {
  limit = PAGE;
  filterRows();
});
byId("more").addEventListener("click", () => {
  limit *= 2;
  filterRows();
});
byId("filters").hidden = false;
filterRows();
