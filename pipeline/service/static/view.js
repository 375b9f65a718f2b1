// Draws one page: boxes and selectable text over the image, and an input for each word.
// Text that was read reaches the DOM only through `textContent`, `value` and `title`, so it is never markup.

import { getLineSeparator, getText, isCorrected, isUncertain, splitLine } from "./model.js";

const FONT_SIZE = 100;
const FONT = `${FONT_SIZE}px/1 sans-serif`;
const MAX_UPSCALE = 2;
const MAX_LANDSCAPE_HEIGHT = "85vh";
// The language selects the regional form of Han characters.
const LANGUAGES_BY_SCRIPT = { Hani: "zh", Jpan: "ja", Hira: "ja", Kana: "ja", Hang: "ko" };

const viewer = document.getElementById("viewer");
const boxes = document.getElementById("boxes");
const textLayer = document.getElementById("text-layer");
const editor = document.getElementById("editor");
const textMeasurer = Object.assign(document.createElement("canvas").getContext("2d"), { font: FONT });

const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

export class PageView {
  #row = null;
  #elementsByWord = new Map();
  #onCorrect;
  #onFocus;

  /** `onCorrect()` is called after a word has been edited, and `onFocus(word)` when it is clicked or focused. */
  constructor(onCorrect, onFocus) {
    this.#onCorrect = onCorrect;
    this.#onFocus = onFocus;
    textLayer.style.font = FONT;
    new ResizeObserver(() => this.#scaleTextLayer()).observe(viewer);
  }

  showRow(row) {
    this.#row = row;
    this.#elementsByWord.clear();
    boxes.replaceChildren();
    editor.replaceChildren();
    viewer.hidden = !row.lines;
    if (!row.lines?.length) editor.textContent = row.lines ? "No text was found." : "This page could not be read.";
    if (!row.lines) return;
    const maxWidths = ["100%", `${MAX_UPSCALE * row.width}px`];
    if (row.width >= row.height) maxWidths.push(`${MAX_LANDSCAPE_HEIGHT} * ${row.width / row.height}`);
    viewer.style.width = `min(${maxWidths.join()})`;
    viewer.style.aspectRatio = `${row.width} / ${row.height}`;
    boxes.setAttribute("viewBox", `0 0 ${row.width} ${row.height}`);
    row.lines.forEach((line, index) => this.#addLine(line, index));
    this.#renderTextLayer();
    this.#scaleTextLayer();
  }

  /** Mark the words of the sets `matched` and `current`, and those that are corrected or uncertain. */
  markWords(matched, current) {
    for (const [word, { polygon, input }] of this.#elementsByWord) {
      for (const { classList } of [polygon, input]) {
        classList.toggle("corrected", isCorrected(word));
        classList.toggle("uncertain", isUncertain(word));
        classList.toggle("match", matched.has(word));
        classList.toggle("current", current.has(word));
      }
    }
  }

  revealWord(word) {
    this.#scrollEditor(word);
    this.#elementsByWord.get(word).polygon.scrollIntoView({ block: "nearest" });
  }

  /** Center the word's input in its pane, without scrolling the page. */
  #scrollEditor(word) {
    const pane = editor.parentElement;
    pane.scrollTop = this.#elementsByWord.get(word).input.offsetTop - pane.clientHeight / 2;
  }

  #addLine(line, lineIndex) {
    const element = createElement("div", { className: "line", lang: LANGUAGES_BY_SCRIPT[line.script] ?? "" });
    element.dir = /^\P{L}*[\p{sc=Arabic}\p{sc=Hebrew}]/u.test(line.text) ? "rtl" : "ltr";
    const previousLine = this.#row.lines[lineIndex - 1];
    if (getLineSeparator(previousLine, line) !== "\t") {
      editor.append(createElement("div", { className: "row", dir: element.dir }));
      editor.lastChild.classList.toggle("block-start", lineIndex > 0 && line.block !== previousLine.block);
    }
    line.words.forEach((word, wordIndex) => {
      const polygon = document.createElementNS(boxes.namespaceURI, "polygon");
      polygon.setAttribute("points", word.quad.join(" "));
      boxes.append(polygon);
      const input = this.#createInput(word, `Line ${lineIndex + 1}, word ${wordIndex + 1}`);
      element.append(input);
      this.#elementsByWord.set(word, { polygon, input });
    });
    editor.lastChild.append(element);
  }

  #createInput(word, label) {
    const input = createElement("input", { value: getText(word), dir: "auto", spellcheck: false });
    input.size = word.text.length + 2; // for browsers without `field-sizing`
    input.title = `Read as “${word.text}”, confidence ${word.confidence.toFixed(2)}`;
    input.setAttribute("aria-label", label);
    input.setAttribute("autocapitalize", "off");
    input.addEventListener("focus", () => this.#onFocus(word));
    input.addEventListener("input", () => {
      word.correction = input.value;
      this.#onCorrect();
    });
    input.addEventListener("change", () => this.#renderTextLayer());
    return input;
  }

  #renderTextLayer() {
    const fragment = document.createDocumentFragment();
    let previousLine = null;
    for (const line of this.#row.lines) {
      splitLine(line).forEach(({ word, separator }, index) => {
        const prefix = index ? separator : getLineSeparator(previousLine, line);
        if (prefix === "\n") fragment.append(createElement("br"));
        else if (prefix) fragment.lastChild.append(prefix);
        fragment.append(this.#createSpan(word));
        previousLine = line;
      });
    }
    textLayer.replaceChildren(fragment);
  }

  /** Return the word's transparent text, mapped onto its quad by an affine transform. */
  #createSpan(word) {
    const span = createElement("span", { textContent: getText(word), dir: "auto" });
    const [[x, y], [rightX, rightY], , [bottomX, bottomY]] = word.quad;
    const width = textMeasurer.measureText(span.textContent).width || FONT_SIZE;
    const along = [(rightX - x) / width, (rightY - y) / width];
    const across = [(bottomX - x) / FONT_SIZE, (bottomY - y) / FONT_SIZE];
    span.style.width = `${width}px`;
    span.style.transform = `matrix(${[...along, ...across, x, y]})`;
    span.addEventListener("click", () => {
      // Moving the focus would clear a selection, so a click only highlights the word's input.
      this.#onFocus(word);
      this.#scrollEditor(word);
    });
    return span;
  }

  #scaleTextLayer() {
    if (this.#row?.width) textLayer.style.transform = `scale(${viewer.getBoundingClientRect().width / this.#row.width})`;
  }
}
