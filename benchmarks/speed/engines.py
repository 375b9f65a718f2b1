"""Runs one OCR engine over images: `python engines.py ENGINE cold|warm IMAGE...`

Prints a JSON row of text and seconds for each image. The peers' interpreter runs this file too,
so it imports nothing but the engine that is requested.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path


def load_engine(engine: str) -> Callable[[str], str]:
    """Return a function from an image's path to its text, with the engine's default settings."""
    if engine in ("ours", "ours-read"):
        from pipeline import Reader

        reader = Reader()
        return lambda path: (reader.run(path) if engine == "ours" else reader.read(path)).text
    if engine == "faster-paddle":
        from faster_paddle import OcrEngine

        paddle = OcrEngine()
        return lambda path: paddle.ocr(Path(path).read_bytes())["text"]
    from rapidocr import RapidOCR

    rapid = RapidOCR(params={"Global.log_level": "error"})
    stages = {"rapidocr": {}, "rapidocr-read": {"use_det": False, "use_cls": False}}[engine]
    return lambda path: " ".join(getattr(rapid(path, **stages), "txts", None) or ())


def main(engine: str, start: str, *paths: str) -> None:
    if engine == "faster-paddle-batch":
        from faster_paddle import OcrEngine

        for result in OcrEngine().ocr_batch([Path(path).read_bytes() for path in paths]):
            print(json.dumps({"text": result["text"]}))
        return
    read_text = load_engine(engine)
    if start == "warm":
        read_text(paths[0])
    for path in paths:
        start_time = time.perf_counter()
        text = read_text(path)
        print(json.dumps({"text": text, "seconds": time.perf_counter() - start_time}))


if __name__ == "__main__":
    main(*sys.argv[1:])
