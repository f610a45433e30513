"use strict";
// Draws one person's trials, and collects corrections. Python applies them when it scores again.

const element = (id) => document.getElementById(id);
const study = JSON.parse(element("study").textContent);
const sessions = document.querySelectorAll("script.session");
const UNITS = {
  startle: { size: "µV", digits: 1, least: 10, time: "ms", perSecond: 1000, tick: 0.05 },
  scr: { size: "µS", digits: 3, least: 0.1, time: "s", perSecond: 1, tick: 2 },
};
const CARD = { width: 200, height: 104, left: 30 };
const LARGE = { width: 860, height: 360, left: 52 };

const corrections = new Map();
for (const cells of study.corrections) {
  const row = Object.fromEntries(study.columns.map((name, index) => [name, cells[index]]));
  row.trial ??= "all";
  corrections.set([row.participant, row.session, row.measure, row.trial].join(), row);
}
let person, measure, trials, opened, clickedOnset = null, unsaved = false;

const keyOf = (trial) => [person.participant, person.session, measure, trial].join();

function levels(trial) {
  const bytes = Uint8Array.from(atob(trial.trace), (letter) => letter.charCodeAt(0));
  return Array.from(new Uint16Array(bytes.buffer), (step) => trial.low + step / 65535 * (trial.high - trial.low));
}

function levelAt(trial, time) {
  const [start, end] = study.measures[measure].span, values = levels(trial);
  return values[Math.round((time - start) / (end - start) * (values.length - 1))];
}

const sizeOf = (trial, onset, peak) => levelAt(trial, peak) - (measure === "scr" ? levelAt(trial, onset) : 0);

// The trial as its correction leaves it.
function decided(trial) {
  const correction = corrections.get(keyOf("all")) ?? corrections.get(keyOf(trial.trial));
  if (!correction) return trial;
  const { onset_s: onset, peak_s: peak } = correction;
  const changes = {
    reject: () => ({ rejected: "by hand" }),
    accept: () => ({}),
    none: () => ({ amplitude: 0, onset: undefined, peak: undefined }),
    set: () => ({ onset, peak, amplitude: sizeOf(trial, onset, peak) }),
  };
  return { ...trial, corrected: true, rejected: "", ...changes[correction.decision]() };
}

function verdict(trial) {
  const { size, digits } = UNITS[measure];
  if (trial.rejected) return `Rejected: ${trial.rejected}`;
  return (trial.amplitude ? `${trial.amplitude.toFixed(digits)} ${size}` : "No response") + (trial.corrected ? ", by hand" : "");
}

const heading = (trial) => `Trial ${trial.trial}` + (element("labels").checked ? `: ${trial.label}, ${trial.phase}` : "");

function plot(trial, { width, height, left }) {
  if (!trial.trace) return `<svg viewBox="0 0 ${width} ${height}"></svg>`;
  const { span: [start, end], window: [from, to] } = study.measures[measure], unit = UNITS[measure];
  const high = Math.max(trial.high, unit.least), low = Math.min(trial.low, 0), bottom = height - 22;
  const x = (time) => left + (time - start) / (end - start) * (width - left - 8);
  const y = (level) => bottom - (level - low) / (high - low) * (bottom - 10);
  const points = levels(trial).map((level, index, all) => `${x(start + (end - start) * index / (all.length - 1))},${y(level)}`);
  const step = unit.tick * (width < 400 ? 2 : 1);
  let marks = "";
  for (let time = 0; time < end - step / 4; time += step) {
    const text = Math.round(time * unit.perSecond) + (time ? "" : ` ${unit.time}`);
    marks += `<text x="${x(time)}" y="${height - 2}" text-anchor="middle">${text}</text>`;
  }
  if (trial.onset !== undefined) marks += `<path class="onset" d="M${x(trial.onset)},${y(levelAt(trial, trial.onset))} l4,8 h-8z"/>`;
  if (trial.peak !== undefined && trial.peak <= end) marks += `<circle class="peak" r="3" cx="${x(trial.peak)}" cy="${y(levelAt(trial, trial.peak))}"/>`;
  return `<svg viewBox="0 0 ${width} ${height}">
    <rect class="window" x="${x(from)}" width="${x(to) - x(from)}" y="4" height="${bottom - 4}"/>
    <path class="axis" d="M${left},${y(0)} H${x(end)} M${x(0)},4 V${bottom}"/>
    <text x="${left - 3}" y="${y(high) + 3}" text-anchor="end">${Number(high.toPrecision(2))}</text>
    <text x="${left - 3}" y="${Math.max(y(0) + 3, 24)}" text-anchor="end">0</text>
    <polyline class="trace" points="${points.join(" ")}"/>${marks}</svg>`;
}

function card(trial, index) {
  const shown = decided(trial), button = document.createElement("button");
  button.className = `card${shown.rejected ? " rejected" : ""}${shown.corrected ? " corrected" : ""}`;
  button.innerHTML = `<span></span>${plot(shown, CARD)}<span></span>`;
  button.firstChild.textContent = heading(shown);
  button.lastChild.textContent = verdict(shown);
  button.onclick = () => open(index);
  return button;
}

function showPerson() {
  person = JSON.parse(sessions[element("person").selectedIndex].textContent);
  for (const option of element("measure").options) option.disabled = !person.measures[option.value];
  if (!person.measures[element("measure").value]) element("measure").value = Object.keys(person.measures)[0] ?? "startle";
  measure = element("measure").value;
  const measured = person.measures[measure];
  element("source").textContent = measured ? `Channel ${measured.source}. Each trace has its own scale, in ${UNITS[measure].size}.` : "No recording.";
  trials = (measured?.trials ?? []).filter((trial) => !element("rejected").checked || decided(trial).rejected);
  element("cards").replaceChildren(...trials.map(card));
}

function open(index) {
  if (!trials[index]) return;
  opened = index;
  clickedOnset = null;
  const shown = decided(trials[index]), correction = corrections.get(keyOf(shown.trial));
  element("title").textContent = `${person.participant}. ${heading(shown)}. ${verdict(shown)}`;
  element("large").innerHTML = plot(shown, LARGE);
  element("note").value = correction?.note ?? "";
  element("note").disabled = !correction;
  for (const button of document.querySelectorAll("[data-decision]")) button.disabled = !shown.trace && button.dataset.decision !== "";
  element("editor").open || element("editor").showModal();
}

function decide(decision, onset_s = null, peak_s = null) {
  const trial = trials[opened], { participant, session } = person, note = element("note").value;
  if (decision) corrections.set(keyOf(trial.trial), { participant, session, trial: trial.trial, measure, decision, onset_s, peak_s, note });
  else corrections.delete(keyOf(trial.trial));
  changed();
  element("cards").children[opened].replaceWith(card(trial, opened));
  open(opened);
}

function changed() {
  unsaved = true;
  element("save").disabled = false;
  element("save").textContent = `Save corrections (${corrections.size})`;
}

element("large").onclick = (event) => {
  const trial = trials[opened], box = element("large").getBoundingClientRect(), [start, end] = study.measures[measure].span;
  const share = ((event.clientX - box.left) / box.width * LARGE.width - LARGE.left) / (LARGE.width - LARGE.left - 8);
  const time = Number((start + share * (end - start)).toFixed(3));
  if (!trial.trace || time < 0 || time > end) return;
  if (clickedOnset !== null && time > clickedOnset && sizeOf(trial, clickedOnset, time) > 0) return decide("set", clickedOnset, time);
  clickedOnset = time;
  element("large").innerHTML = plot({ ...trial, onset: time, peak: undefined }, LARGE);
};

element("save").onclick = () => {
  // An apostrophe keeps a spreadsheet from running a note as a formula.
  const cell = (value) => typeof value === "string" ? `"${value.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"` : value ?? "";
  const rows = [...corrections.values()].map((row) => study.columns.map((name) => cell(row[name])).join());
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", [study.columns.join(), ...rows, ""].join("\n")], { type: "text/csv" }));
  link.download = "corrections.csv";
  link.click();
  unsaved = false;
  element("saved").hidden = false;
};

element("note").oninput = () => {
  corrections.get(keyOf(trials[opened].trial)).note = element("note").value;
  changed();
};
element("previous").onclick = () => open(opened - 1);
element("next").onclick = () => open(opened + 1);
element("close").onclick = () => element("editor").close();
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && element("editor").open && event.target !== element("note")) open(opened + step);
};
for (const button of document.querySelectorAll("[data-decision]")) button.onclick = () => decide(button.dataset.decision);
for (const id of ["person", "measure", "rejected", "labels"]) element(id).onchange = showPerson;
for (const link of document.querySelectorAll("[data-person]")) {
  element("person").add(new Option(link.textContent));
  link.onclick = () => {
    element("person").selectedIndex = link.dataset.person;
    showPerson();
  };
}
window.onbeforeunload = (event) => { if (unsaved) event.preventDefault(); };
showPerson();
