"""Prepares jobs for transfer to a worker, so that the traffic of a document is linear in its pages."""

import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from pipeline.batch.jobs import Job, JobConfig
from pipeline.input.document import Document, open_document
from pipeline.input.header import ImageError, get_source_name, open_file


class JobPacker:
    """Replaces a job's source with the bytes of its own pages. Keeps the latest document open. Thread-safe."""

    def __init__(self, config: JobConfig) -> None:
        self._redacts = "redact" in config.artifact_kinds
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._source: Any = None
        self._document: Document | None = None

    def pack_job(self, job: Job) -> Job:
        is_path = get_source_name(job.source) is not None
        if job.error:
            return replace(job, source=b"")
        needs_whole_file = self._redacts and job.pages[0].number == 1
        if len(job.pages) < job.input_page_count and not needs_whole_file:
            # PDFium renders some damaged files that cannot be split. Those are sent whole.
            with self._lock, suppress(ImageError):
                data, pages = self._get_document(job.source).extract_pages(job.pages)
                if job.pages[-1].number == job.input_page_count:
                    self.close()
                return replace(job, source=data, pages=tuple(pages), input_page_count=len(pages))
        if not is_path:
            return job
        try:
            with open_file(job.source) as file:  # type: ignore[arg-type]
                return replace(job, source=file.read())
        except ImageError as error:
            return replace(job, source=b"", error=error.reason)

    def close(self) -> None:
        self._stack.close()
        self._source = None
        self._document = None

    def _get_document(self, source: Any) -> Document:
        if self._document is None or source is not self._source:
            self.close()
            self._document = self._stack.enter_context(open_document(source))
            self._source = source
        return self._document
