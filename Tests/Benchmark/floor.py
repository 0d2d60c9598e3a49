"""The least that the disk must do for a directory of small files. It prints its seconds.

usage: floor.py wipe|migrate DIR
"""

import ctypes
import os
import sys
import time

work, directory = sys.argv[1:]
os.chdir(directory)
library, top = ctypes.CDLL(None), os.open(".", os.O_RDONLY)
start = time.perf_counter()
names = os.listdir()
if work == "migrate":
    for name in names:
        with open(name, "rb", buffering=0) as source, open(f"{name}.copy", "wb", buffering=0) as copy:
            copy.write(source.read())
    library.syncfs(top)
    for name in names:
        with open(f"{name}.copy", "rb", buffering=0) as copy:
            os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            copy.read()
for byte in b"abc":
    for name in names:
        file = os.open(name, os.O_WRONLY)
        os.write(file, bytes([byte]) * 8192)
        os.close(file)
    library.syncfs(top)
for name in names:
    os.unlink(name)
library.syncfs(top)
print(time.perf_counter() - start)
