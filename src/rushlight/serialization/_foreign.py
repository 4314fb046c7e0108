"""Says what a file is, when it is not a checkpoint."""

import re
from pickle import UnpicklingError

HEAD_BYTES = 512

_SIGNS = {
    rb"(\xef\xbb\xbf)?version https://git-lfs": "a Git LFS pointer; fetch the file itself with `git lfs pull`",
    rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--))": "an HTML or XML page, as a failed download leaves",
    rb".{4}\0{4}\s*\{": "a safetensors file; load it by a path that ends in .safetensors",
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed file; decompress it first",
    rb"\x93NUMPY": "a NumPy array; read it with `numpy.load`",
    rb"\x89HDF": "an HDF5 file",
    rb"GGUF": "a GGUF file",
    rb".{257}ustar": "a tar archive; unpack it first",
    rb"\x80[\x02-\x05]": "a plain pickle; if you trust it, read it with `pickle.load`",
    rb"\0+\Z": "zeros at its start, as an unfinished copy leaves",
    rb"(\xef\xbb\xbf)?[\s -~]+\Z": "text",
}


def diagnosis(name: str, head: bytes) -> Exception:
    if not head:
        return EOFError(f"load: {name} is empty, or is positioned at its end")
    for sign, kind in _SIGNS.items():
        if re.match(sign, head, re.DOTALL):
            return UnpicklingError(f"load: {name} is not a checkpoint, but {kind}")
    return UnpicklingError(f"load: {name} is not a checkpoint, or its start is damaged: it begins {head[:16]!r}")
