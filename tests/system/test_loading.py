"""Large libraries are loaded only by the runs that call them."""
import gzip
import re
import subprocess

import tool

DEFERRED = re.findall(r'#define SONAME_\w+ "(.*)"', (tool.BINARY.parent / "config.h").read_text())


def spoil_libraries(folder):
    for name in DEFERRED:
        (folder / name).write_text("no library\n")
    return {"LD_LIBRARY_PATH": folder}


def test_no_call_bypasses_the_headers_of_src_deferred():
    needed = subprocess.check_output(["readelf", "-d", tool.BINARY], text=True)
    assert "libc.so" in needed and len(DEFERRED) >= 4
    assert not [name for name in DEFERRED if name in needed]


def test_json_files_need_none_of_them(tmp_path):
    (tmp_path / "a").write_bytes(b'{"n":1}\n')
    (tmp_path / "b").write_bytes(gzip.compress(b'{"n":2}\n'))
    for wanted in [{"n": 1}, {"n": 2}], []:
        assert tool.run(tmp_path / "a", tmp_path / "b", "-f", "n", "-c", tmp_path / "ckpt",
                        env=spoil_libraries(tmp_path)).records == wanted


def test_one_that_cannot_be_loaded_is_named_and_loses_nothing(tmp_path):
    (tmp_path / "in").write_bytes(b'{"n":1}\nx\xff\n')
    arguments = [tmp_path / "in", "-c", tmp_path / "ckpt", "-o", tmp_path / "out"]
    sudden_end = {"TSAN_OPTIONS": "report_thread_leaks=0"}
    result = tool.run(*arguments, env={**spoil_libraries(tmp_path), **sudden_end}, status=70)
    assert re.fullmatch(r"brokercat: .*; install the package that has libcrypto\.so.*\n",
                        result.stderr)
    tool.run(*arguments)
    assert tool.parse((tmp_path / "out").read_bytes()) == [{"n": 1}, {"base64": "eP8="}]
