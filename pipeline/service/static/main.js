// The page's state and event handlers.

import { exportRows, fetchPreview, readPages } from "./api.js";
import { applyCorrections, findMatches, formatText, getWords, isCorrected } from "./model.js";
import { PageView } from "./view.js";

const getElement = (id) => document.getElementById(id);
const addListener = (id, type, listener) => getElement(id).addEventListener(type, listener);
const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const state = {
  file: null,
  rows: [],
  pageIndex: 0,
  matches: [],
  matchIndex: 0,
  hasUnsavedCorrections: false,
  readController: null,
  previewController: null,
};
const view = new PageView(handleCorrection, (word) => markWords([word]));

function showStatus(message) {
  getElement("status").textContent = message;
}

function showError(message) {
  getElement("error").textContent = message;
}

function showProgress(isVisible, fraction) {
  const progress = getElement("progress");
  progress.hidden = !isVisible;
  getElement("cancel").hidden = !isVisible;
  if (fraction === undefined) progress.removeAttribute("value");
  else progress.value = fraction;
}

/** Read `file`. The previous file stays on the page until the first row of this one arrives. */
async function readFile(file) {
  if (state.hasUnsavedCorrections && !confirm("Discard the corrections that you have not downloaded?")) return;
  state.readController?.abort();
  const controller = new AbortController();
  state.readController = controller;
  showError("");
  showStatus(`Reading ${file.name}…`);
  showProgress(true);
  const rows = [];
  let expectedCount = 1;
  try {
    if (file.type.startsWith("video/")) throw new Error("this page takes images and PDFs, not videos");
    for await (const { row, pageCount } of readPages(file, controller.signal)) {
      if (row.tracks) throw new Error("this page takes images and PDFs, not videos");
      expectedCount = pageCount;
      rows.push(row);
      if (rows.length === 1) showFile(file, rows);
      if (row.error) showError(`Page ${row.page} could not be read: ${row.error}`);
      getElement("page-count").textContent = `of ${rows.length}`;
      getElement("pager").hidden = pageCount === 1;
      showStatus(`Reading ${file.name}: ${rows.length} of ${formatCount(pageCount, "page")}…`);
      showProgress(true, rows.length / pageCount);
    }
  } catch (error) {
    if (!controller.signal.aborted) showError(`Cannot read ${file.name}: ${error.message}`);
  }
  if (state.readController !== controller) return;
  showProgress(false);
  const extent = expectedCount > 1 ? ` in ${rows.length} of ${formatCount(expectedCount, "page")}` : "";
  showStatus(rows.length ? `${file.name}: ${formatCount(rows.flatMap(getWords).length, "word")}${extent}` : "");
  updateMatches();
}

function showFile(file, rows) {
  Object.assign(state, { file, rows, matches: [], matchIndex: 0, hasUnsavedCorrections: false });
  getElement("dropzone").hidden = true;
  getElement("workspace").hidden = false;
  showPage(0);
}

function showPage(index) {
  state.pageIndex = Math.max(0, Math.min(index, state.rows.length - 1));
  const row = state.rows[state.pageIndex];
  getElement("page-number").value = state.pageIndex + 1;
  if (row.error) showError(`Page ${row.page} could not be read: ${row.error}`);
  view.showRow(row);
  markWords();
  loadPreview(row);
}

async function loadPreview(row) {
  state.previewController?.abort();
  state.previewController = new AbortController();
  const { signal } = state.previewController;
  const preview = getElement("preview");
  URL.revokeObjectURL(preview.src);
  preview.removeAttribute("src");
  if (row.error) return;
  try {
    preview.src = URL.createObjectURL(await fetchPreview(state.file, row.page ?? 1, signal));
  } catch (error) {
    if (!signal.aborted) showError(`Cannot show the image: ${error.message}`);
  }
}

function markWords(currentWords = state.matches[state.matchIndex]?.words) {
  view.markWords(new Set(state.matches.flatMap((match) => match.words)), new Set(currentWords));
}

function updateMatches() {
  const query = getElement("search").value;
  state.matches = findMatches(state.rows, query);
  if (state.matchIndex >= state.matches.length) state.matchIndex = 0;
  const summary = state.matches.length ? `${state.matchIndex + 1} of ${state.matches.length}` : "No matches";
  getElement("match-count").value = query.trim() ? summary : "";
  markWords();
}

function showMatch(index) {
  state.matchIndex = index;
  updateMatches();
  const match = state.matches[state.matchIndex];
  if (!match) return;
  if (match.pageIndex !== state.pageIndex) showPage(match.pageIndex);
  view.revealWord(match.words[0]);
}

function handleCorrection() {
  state.hasUnsavedCorrections = true;
  updateMatches();
}

async function copyText() {
  const text = state.rows.map(formatText).join("\n\n");
  try {
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(text);
    } else {
      // The Clipboard API is absent over plain HTTP, except on loopback.
      const setText = (event) => {
        event.clipboardData.setData("text/plain", text);
        event.preventDefault();
      };
      document.addEventListener("copy", setText, { once: true });
      if (!document.execCommand("copy")) throw new Error("the browser refused");
    }
    showStatus("Copied the text.");
  } catch (error) {
    showError(`Cannot copy: ${error.message}`);
  }
}

async function downloadRows() {
  const { value: format, dataset } = getElement("format").selectedOptions[0];
  const onlyCorrected = "corrected" in dataset;
  const name = state.file.name.replace(/\.[^.]*$/, "") + dataset.suffix;
  const rows = state.rows.map((row) => applyCorrections(row, onlyCorrected ? isCorrected : undefined));
  showError("");
  showStatus(`Preparing ${name}…`);
  try {
    if (onlyCorrected && !rows.flatMap(getWords).length) throw new Error("no word has been corrected");
    const href = URL.createObjectURL(await exportRows(state.file, rows, format));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    state.hasUnsavedCorrections = false;
    showStatus(`Downloaded ${name}.`);
  } catch (error) {
    showStatus("");
    showError(`Cannot download ${name}: ${error.message}`);
  }
}

/** Handle the files of a drop or a paste. Pasted text is left to the browser. */
function receiveFiles(event, files) {
  if (!files.length) return;
  event.preventDefault();
  if (files.length > 1) showError(`Give one file at a time, not ${files.length}.`);
  else readFile(files[0]);
}

for (const id of ["choose", "dropzone"]) addListener(id, "click", () => getElement("file").click());
addListener("file", "change", ({ target }) => {
  if (target.files.length) readFile(target.files[0]);
  target.value = "";
});
addListener("cancel", "click", () => state.readController.abort());
addListener("copy", "click", copyText);
addListener("search", "input", () => showMatch(0));
addListener("search-form", "submit", () => showMatch(state.matchIndex + 1));
addListener("download-form", "submit", downloadRows);
addListener("previous-page", "click", () => showPage(state.pageIndex - 1));
addListener("next-page", "click", () => showPage(state.pageIndex + 1));
addListener("page-number", "change", ({ target }) => showPage(Math.round(target.valueAsNumber || 1) - 1));

document.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("paste", (event) => receiveFiles(event, event.clipboardData.files));
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  receiveFiles(event, event.dataTransfer.files);
});
window.addEventListener("beforeunload", (event) => {
  if (state.hasUnsavedCorrections) event.preventDefault();
});
