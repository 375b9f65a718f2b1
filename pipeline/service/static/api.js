// Requests to the service. Each function rejects with an Error whose message can be shown to the user.

async function postForm(url, files, signal) {
  const body = new FormData();
  for (const [field, file] of Object.entries(files)) body.append(field, file);
  const response = await fetch(url, { method: "POST", body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("the service cannot be reached");
  });
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({}));
    throw new Error(error ?? `the service answered with status ${response.status}`);
  }
  return response;
}

/** Yield `{ row, pageCount }` for each page of `file`, as soon as it has been read. */
export async function* readPages(file, signal) {
  const response = await postForm("v1/run", { file }, signal);
  const pageCount = Number(response.headers.get("X-Page-Count") ?? 1);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let buffer = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (buffer + chunk.value).split("\n");
    buffer = lines.pop();
    for (const line of lines) yield { row: JSON.parse(line), pageCount };
  }
}

export async function fetchPreview(file, pageNumber, signal) {
  return (await postForm(`v1/preview?page=${pageNumber}`, { file }, signal)).blob();
}

export async function exportRows(file, rows, format) {
  const lines = new Blob(rows.map((row) => `${JSON.stringify(row)}\n`));
  return (await postForm(`v1/export?format=${format}`, { file, rows: lines })).blob();
}
