"""What crosses between the worker and a container, with no engine."""

from hypothesis import given
from hypothesis import strategies as st

from proveout_worker.sandbox.docker.binaries import START_BYTES, platform_of
from proveout_worker.sandbox.docker.channels import frame, frames


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2**32 - 1), st.binary(max_size=40))), st.integers(1, 60))
def test_frames_come_out_whole_wherever_the_stream_is_cut(sent, size):
    stream, unread, received = b"".join(frame(*one) for one in sent), bytearray(), []
    for start in range(0, len(stream), size):
        unread += stream[start : start + size]
        received += frames(unread)
    assert (received, unread) == (sent, b"")


@given(st.binary())
def test_a_script_has_no_platform_whatever_it_holds(rest):
    assert platform_of(b"#!" + rest) is None


def test_a_dynamic_program_names_its_loader():
    with open("/bin/sh", "rb") as file:
        built = platform_of(file.read(START_BYTES))
    assert built.name.startswith("linux/") and "/ld-linux" in built.loader
