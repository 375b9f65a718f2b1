// Functions over result rows. A correction is stored as `word.correction`, beside the `word.text` that was read.

const MIN_CONFIDENT = 0.9;

export const getWords = (row) => (row.lines ?? []).flatMap((line) => line.words);
export const getText = (word) => (word.correction ?? word.text).trim().normalize("NFC");
export const isCorrected = (word) => getText(word) !== word.text;
export const isUncertain = (word) => word.confidence < MIN_CONFIDENT && !isCorrected(word);

/** Return the line's remaining words as `{ word, separator }`. The separator precedes the word; CJK text has none. */
export function splitLine(line) {
  const segments = [];
  let offset = 0;
  for (const word of line.words) {
    const start = line.text.indexOf(word.text, offset);
    const separator = segments.length && start !== offset ? " " : "";
    if (start >= 0) offset = start + word.text.length;
    if (getText(word)) segments.push({ word, separator });
  }
  return segments;
}

const joinSegments = (segments) => segments.map(({ word, separator }) => separator + getText(word)).join("");

/** Return `row` with its corrections applied, and only the words that satisfy `isSelected`. */
export function applyCorrections(row, isSelected = () => true) {
  if (!row.lines) return row;
  const lines = row.lines.map((line) => {
    const segments = splitLine(line).filter(({ word }) => isSelected(word));
    const words = segments.map(({ word }) => {
      const { correction, ...fields } = word;
      return isCorrected(word) ? { ...fields, text: getText(word), confidence: 1 } : fields;
    });
    return { ...line, text: joinSegments(segments).trim(), words };
  });
  return { ...row, lines: lines.filter((line) => line.words.length) };
}

/** Return what precedes `line` in plain text: a tab between the cells of a row, else a newline. */
export function getLineSeparator(previousLine, line) {
  if (!previousLine) return "";
  return line.row !== undefined && line.row === previousLine.row ? "\t" : "\n";
}

export function formatText(row) {
  const lines = applyCorrections(row).lines ?? [];
  return lines.map((line, index) => getLineSeparator(lines[index - 1], line) + line.text).join("");
}

/** Ignore case, Latin, Greek and Cyrillic accents, and the amount of whitespace. */
const foldText = (text) =>
  text.toUpperCase().normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC").replace(/\s+/g, " ");

/** Return `{ pageIndex, words }` for each occurrence of `query`, which may span words and lines. */
export function findMatches(rows, query) {
  const pattern = foldText(query).trim();
  if (!pattern) return [];
  return rows.flatMap((row, pageIndex) => {
    let text = "";
    const wordsByOffset = [];
    for (const line of row.lines ?? []) {
      for (const { word, separator } of splitLine(line)) {
        text += separator;
        for (const unit of foldText(getText(word)).split("")) {
          wordsByOffset[text.length] = word;
          text += unit;
        }
      }
      if (!text.endsWith(" ")) text += " ";
    }
    const matches = [];
    for (let start = text.indexOf(pattern); start >= 0; start = text.indexOf(pattern, start + pattern.length)) {
      const words = wordsByOffset.slice(start, start + pattern.length).filter(Boolean);
      matches.push({ pageIndex, words: [...new Set(words)] });
    }
    return matches;
  });
}
