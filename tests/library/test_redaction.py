import base64
import io
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proveout.blobs import CHUNK_BYTES, BlobStore
from proveout.events import RunFinished
from proveout.redaction import Redactor, Replacer
from proveout.verdicts import Fault, FaultKind, Outcome

SECRET = 'sk/+"canary-0123456789'


def knowing(*secrets):
    redactor = Redactor()
    for secret in secrets:
        redactor.learn(secret)
    return redactor


@given(st.lists(st.sampled_from([b"sk-sk-key", b"sk-", b"other", b"s", b" "])).map(b"".join), st.integers(1, 12))
def test_a_stream_is_cleaned_wherever_it_is_cut(text, size):
    replacer = Replacer({b"sk-sk-key": b"*" * 9, b"other": b"#" * 5})
    cleaned = b"".join(replacer.chunks(text[at : at + size] for at in range(0, len(text), size)))
    assert cleaned == text.replace(b"sk-sk-key", b"*" * 9).replace(b"other", b"#" * 5)


@pytest.mark.parametrize(
    "spell", [str, json.dumps, lambda text: quote(text, safe=""), lambda text: json.dumps(json.dumps(text))]
)
def test_a_secret_is_found_in_its_usual_spellings(spell):
    written = spell(SECRET).encode()
    cleaned = knowing(SECRET).whole(written)
    assert b"canary" not in cleaned and len(cleaned) == len(written)


@pytest.mark.parametrize("written", [rb"canary\u0026x+y", rb"canary\u0026x\u002By", b"canary%26x%2by"])
def test_a_secret_is_found_as_other_languages_escape_it(written):
    assert knowing("canary&x+y").whole(written) == b"*" * len(written)


@given(st.binary(max_size=5), st.binary(max_size=5))
def test_a_secret_is_found_anywhere_within_base64(before, after):
    assert knowing(SECRET).whole(base64.b64encode(before + SECRET.encode() + after)).count(b"*") >= len(SECRET)


def test_a_secret_across_two_chunks_of_a_large_file_is_not_stored(tmp_path):
    blobs, content = BlobStore.at(tmp_path), b"x" * (CHUNK_BYTES - 5) + SECRET.encode() + b"y" * 100
    blobs.redactor.learn(SECRET)
    assert blobs.read(blobs.write_file(io.BytesIO(content), len(content))) == content.replace(
        SECRET.encode(), b"*" * len(SECRET)
    )


async def test_the_log_redacts_text_and_survives_a_secret_that_is_one_of_its_own_words(records):
    for secret in (SECRET, "tampering", "none"):
        records.blobs.redactor.learn(secret)
    await records.log.append(
        RunFinished(run="s.1.1", outcome=Outcome.ERROR, fault=Fault(FaultKind.TAMPERING, f"none: {SECRET}"))
    )
    assert (await records.feed.current()).run("s.1.1").fault == Fault(FaultKind.TAMPERING, f"none: {'*' * len(SECRET)}")
