"""Calls NVRTC, NVIDIA's run-time compiler."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from warpfold._errors import CompileError


def _strings(texts: Sequence[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * len(texts))(*map(os.fsencode, texts))


class Nvrtc:
    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self._library.nvrtcGetErrorString.restype = ctypes.c_char_p
        major, minor = ctypes.c_int(), ctypes.c_int()
        self._library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        self.path = path
        self.release = major.value, minor.value
        self.version = f"{major.value}.{minor.value}"

    def architectures(self) -> list[int]:
        """Those that it compiles for, where 90 is sm_90."""
        count = ctypes.c_int()
        self._check(self._library.nvrtcGetNumSupportedArchs(ctypes.byref(count)))
        numbers = (ctypes.c_int * count.value)()
        self._check(self._library.nvrtcGetSupportedArchs(numbers))
        return list(numbers)

    @property
    def identity(self) -> str:
        """NVRTC does not tell its patch level, so the size of its file stands for that."""
        file = Path(self.path)
        return f"{self.version} {file.stat().st_size if file.is_absolute() else file}"

    def compile(
        self, source: str, headers: Mapping[str, str], options: Sequence[str], output: str = "CUBIN"
    ) -> bytes:
        """Returns a CUBIN, PTX or LTOIR. `headers` has the text of those that are not files."""
        self._load_builtins()
        program = ctypes.c_void_p()
        self._check(
            self._library.nvrtcCreateProgram(
                ctypes.byref(program),
                source.encode(),
                b"kernel.cu",
                len(headers),
                _strings(list(headers.values())),
                _strings(list(headers)),
            )
        )
        try:
            code = self._library.nvrtcCompileProgram(program, len(options), _strings(options))
            if code != 0:
                log = self._fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
                raise CompileError(f"{self._describe(code)}\n{log.strip()}")
            return self._fetch(program, output)
        finally:
            self._library.nvrtcDestroyProgram(ctypes.byref(program))

    def _load_builtins(self) -> None:
        """NVRTC opens this library by its bare name, which fails in a folder off the path."""
        builtins = Path(self.path).with_name(f"libnvrtc-builtins.so.{self.version}")
        if builtins.is_absolute() and builtins.exists():
            ctypes.CDLL(str(builtins))

    def _fetch(self, program: ctypes.c_void_p, what: str) -> bytes:
        size = ctypes.c_size_t()
        self._check(self._library[f"nvrtcGet{what}Size"](program, ctypes.byref(size)))
        buffer = ctypes.create_string_buffer(size.value)
        self._check(self._library[f"nvrtcGet{what}"](program, buffer))
        return buffer.raw

    def _describe(self, code: int) -> str:
        text: bytes = self._library.nvrtcGetErrorString(code)
        return text.decode()

    def _check(self, code: int) -> None:
        if code != 0:
            raise RuntimeError(f"NVRTC failed: {self._describe(code)}")
