"""Writes, into the folder given, one array in every dress that readers meet.

Element i, counted with the last axis fastest, is i % 101 in each of them.
"""
import gzip, itertools, os, struct, sys
import mrcfile
import numpy as np

os.chdir(sys.argv[1])


def counting(shape, dtype):
    return (np.arange(int(np.prod(shape))) % 101).reshape(shape).astype(dtype)


def patched(name, source, offset, data):
    raw = bytearray(open(source, "rb").read())
    raw[offset:offset + len(data)] = data
    open(name, "wb").write(raw)


for code, order in itertools.product("i1 i2 f4 u2 f2".split(), "<>"):
    name = code + {"<": "-little", ">": "-big"}[order]
    with mrcfile.new(name + ".mrc", counting((3, 4, 5), order + code)) as m:
        m.voxel_size = 1.5
        m.header.origin = (1, 2, 3)
    patched(name + "-bare.mrc", name + ".mrc", 208, bytes(8))
raw = open("f4-little.mrc", "rb").read()
extended = raw[:92] + struct.pack("<i", 83) + raw[96:1024] + b"x" * 83 + raw[1024:]
open("extended.mrc", "wb").write(extended)
open("extended.mrc.gz", "wb").write(gzip.compress(extended))
patched("no-axes.mrc", "f4-little.mrc", 64, bytes(12))
for axes in itertools.permutations((1, 2, 3)):
    data = counting((3, 4, 5), "<f4").transpose([3 - a for a in axes[::-1]])
    head = struct.pack("<3i", *data.shape[::-1]) + raw[12:64] + struct.pack("<3i", *axes) + raw[76:1024]
    open("axes%d%d%d.mrc" % axes, "wb").write(head + data.tobytes())

for code, order, layout, version in itertools.product(
        "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split(), "<>", "CF", (1, 2, 3)):
    with open(f"{code}{ord(order)}{layout}{version}.npy", "wb") as f:
        np.lib.format.write_array(f, np.asarray(counting((3, 4, 5), order + code), order=layout), (version, 0))
for shape in (700, 900), (2, 300000), (300000, 2), (3, 1, 600, 500), (0, 3):
    np.save("large-%d-%d.npy" % shape[:2], np.asfortranarray(counting(shape, "f4")))
np.save("large-scalar.npy", np.float64(0))
