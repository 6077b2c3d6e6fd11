import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path

import click
import pytest

from benchmarks.speed.emulation.qemu import CORES, HWCAP_ASIMDDP, Emulator, count_blocks
from benchmarks.speed.emulation.symbols import AddressMap, Place
from benchmarks.speed.instructions import kernel, library, shares

A72, A76 = CORES
QEMU = shutil.which("qemu-execve-aarch64")
needs_compiler = pytest.mark.skipif(
    not (shutil.which("cc") and shutil.which("readelf")), reason="needs a C compiler and readelf"
)


def arm_program(path, turns):
    """Two instructions to a mark, a loop and three more to a second, and three to the exit."""
    mark = [0xD2800008 | 156 << 5, 0xD4000001]  # mov x8, #156; svc 0
    loop = [0xD2800001 | turns << 5, 0xF1000421, 0x54FFFFE1]  # mov x1, #turns; subs; b.ne
    leave = [0xD2800000, 0xD2800008 | 94 << 5, 0xD4000001]  # exit_group(0)
    words = [*mark, *loop, *mark, *leave]
    base, start, size = 0x400000, 120, 120 + 4 * len(words)
    header = (b"\x7fELF\2\1\1", 2, 183, 1, base + start, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    path.write_bytes(
        struct.pack("<16sHHIQQQIHHHHHH", *header)
        + struct.pack("<IIQQQQQQ", 1, 5, 0, base, base, size, size, 0x1000)
        + struct.pack(f"<{len(words)}I", *words)
    )
    path.chmod(0o755)
    return path


@needs_compiler
@pytest.mark.skipif(not QEMU, reason="needs conda-forge's qemu-execve-aarch64 on the PATH")
@pytest.mark.parametrize("turns", [1, 50_000])
def test_the_count_between_marks_is_exact(tmp_path, turns):
    counts = count_blocks(Path(QEMU), [arm_program(tmp_path / "loop", turns)])
    assert [each.total() for each in counts] == [2, 2 * turns + 3, 3]


def test_a_qemu_that_takes_no_plugins_is_refused():
    with pytest.raises(click.ClickException, match="takes no plugins"):
        count_blocks(Path(shutil.which("true")), [])


def test_a_root_without_the_product_is_refused(tmp_path):
    with pytest.raises(click.ClickException, match="check_arm64"):
        Emulator(Path("qemu"), tmp_path, A72).invocations([])


@pytest.mark.parametrize(
    ("cpuinfo", "hwcap"),
    [
        ("model name\t: AMD EPYC", HWCAP_ASIMDDP),
        ("CPU part\t: 0xd08", HWCAP_ASIMDDP),
        ("CPU part\t: 0xd0b", 0),
    ],
)
def test_a_program_that_saw_another_core_is_not_believed(cpuinfo, hwcap):
    A76.check("CPU part\t: 0xd0b\n\nCPU part\t: 0xd0b", HWCAP_ASIMDDP)
    with pytest.raises(click.ClickException, match="cortex-a76"):
        A76.check(cpuinfo, hwcap)


@needs_compiler
def test_addresses_are_credited_to_their_library_and_function(tmp_path):
    source, built = tmp_path / "two.c", tmp_path / "libtwo.so"
    source.write_text("int first(int x) { return x + 1; } int second(int x) { return x * x; }")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source], check=True)
    listed = subprocess.check_output(["nm", "--defined-only", built], text=True).splitlines()
    at = {name: 0x700000 + int(address, 16) for address, _, name in map(str.split, listed)}
    maps = (
        f"700000-700100 r--p 00000000 08:01 5    {built}\n"
        f"700100-740000 r-xp 00000100 08:01 5    {built}\n"
        "740000-750000 rw-p 00000000 00:00 0 \n"
    )
    counts = {at["first"]: 1, at["first"] + 4: 2, at["second"]: 4, 0x700000: 8, 0x740000: 16, 0: 32}
    assert AddressMap(maps).by_place(counts) == Counter(
        {
            Place("libtwo.so", "first"): 3,
            Place("libtwo.so", "second"): 4,
            Place("libtwo.so", ""): 8,
            Place("", ""): 48,
        }
    )


@pytest.mark.parametrize(
    ("function", "family"),
    [
        (
            "xnn_qs8_qc8w_igemm_minmax_fp32_ukernel_4x16c4__asm_aarch64_neondot_ld128",
            "qs8_qc8w_igemm neondot",
        ),
        ("xnn_qd8_f32_qc8w_gemm_minmax_ukernel_2x8c2s4__neon_mlal", "qd8_f32_qc8w_gemm neon_mlal"),
        ("xnn_s8_ibilinear_ukernel__neon_u16", "s8_ibilinear neon"),
        (
            "kai_run_matmul_clamp_f32_qai8dxp4x4_qsi8cxp4x4_16x4_neon_dotprod",
            "KleidiAI matmul neon_dotprod",
        ),
        ("xnn_compute_igemm", "XNNPACK's own loops"),
        ("_ZN6tflite12tensor_utils28NeonAsymmetricQuantizeFloatsE", "LiteRT, outside XNNPACK"),
        ("memcpy", "libc"),
    ],
)
def test_kernels_are_named_by_family(function, family):
    assert kernel(Place("libc.so.6", function)) == family


def test_shares_are_summed_by_group_and_small_ones_left_out():
    counts = {
        Place("libjpeg.so.62", ""): 30,
        Place("cv2.abi3.so", "a"): 34,
        Place("cv2.abi3.so", "b"): 34,
        Place("libc.so.6", ""): 2,
    }
    assert shares(counts, library) == "cv2 68%, libjpeg 30%"
