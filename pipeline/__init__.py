"""Find and read the text in images.

    from pipeline import Reader

    print(Reader().run("scene.jpg").text)

The names in `__init__.pyi` are imported on first use, so the command line starts without NumPy, OpenCV or ONNX Runtime.
"""

import lazy_loader

__version__ = "0.8.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
