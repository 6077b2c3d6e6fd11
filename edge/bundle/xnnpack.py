"""XNNPACK for int8 graphs under tflite-runtime, which has the kernels but leaves them switched off.

Its Python API has no switch, so the delegate is made with the C functions that it exports.
"""

import ctypes
import weakref
from importlib import import_module

# The options below are laid out as in this release, which is its last.
RELEASE = "2.14.0"
# TFLITE_XNNPACK_DELEGATE_FLAG_QS8 and _QU8 of xnnpack_delegate.h.
SIGNED_8_BIT, UNSIGNED_8_BIT = 1, 2


class _Options(ctypes.Structure):
    _fields_ = (
        ("num_threads", ctypes.c_int32),
        ("flags", ctypes.c_uint32),
        ("weights_cache", ctypes.c_void_p),
        ("handle_variable_ops", ctypes.c_bool),
    )


class Delegate:
    """For one interpreter's `experimental_delegates`, which keeps it alive as long as needed."""

    def __init__(self, library: ctypes.CDLL) -> None:
        create, delete = library.TfLiteXNNPackDelegateCreate, library.TfLiteXNNPackDelegateDelete
        create.restype, delete.restype, delete.argtypes = ctypes.c_void_p, None, [ctypes.c_void_p]
        options = _Options(num_threads=1, flags=SIGNED_8_BIT | UNSIGNED_8_BIT)
        self._pointer: int | None = create(ctypes.byref(options))
        # Not at exit, when its interpreter may still be alive.
        weakref.finalize(self, delete, self._pointer).atexit = False

    def _get_native_delegate_pointer(self) -> int | None:
        return self._pointer


def int8_delegate() -> Delegate | None:
    """None where there is none to be had: the 32-bit Arm wheel is built without XNNPACK."""
    if import_module("tflite_runtime").__version__ != RELEASE:
        return None
    wrapper = import_module("tflite_runtime._pywrap_tensorflow_interpreter_wrapper")
    library = ctypes.CDLL(wrapper.__file__)
    if not hasattr(library, "TfLiteXNNPackDelegateCreate"):
        return None
    delegate = Delegate(library)
    return delegate if delegate._get_native_delegate_pointer() else None
