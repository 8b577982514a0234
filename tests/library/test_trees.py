import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proveout.blobs import BlobStore
from proveout.errors import ProveoutError
from proveout.trees import (
    FOLDER,
    Entry,
    list_folder,
    load_tree,
    overlay,
    parents,
    restore_tree,
    store_files,
    store_tree,
)

paths = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("/".join)
entries = st.sampled_from([FOLDER, Entry("file", 0o644, "0"), Entry("link", 0o777, "/etc")])


@st.composite
def trees(draw):
    tree = {}
    for path in draw(st.lists(paths, max_size=6)):
        tree = overlay(tree, {path: draw(entries)})
    return tree


@given(trees(), trees())
def test_an_overlay_wins_and_no_path_leads_through_a_link(lower, upper):
    merged = overlay(lower, upper)
    assert upper.items() <= merged.items()
    assert all(merged[parent].kind == "folder" for path in merged for parent in parents(path))


def test_a_folder_comes_back_whole(tmp_path):
    blobs, source, target = BlobStore.at(tmp_path / "blobs"), tmp_path / "source", tmp_path / "target"
    (source / "empty").mkdir(parents=True)
    target.mkdir()
    (source / os.fsdecode(b"caf\xe9 100%25\n.txt")).write_text("not UTF-8 in its name")
    (source / "large").write_bytes(os.urandom(3 << 20))
    (source / "large").chmod(0o500)
    (source / "link").symlink_to("/nowhere é")
    os.mkfifo(source / "pipe")

    def freeze(folder):
        return store_tree(store_files(str(folder), list_folder(str(folder)), blobs), blobs)

    restore_tree(load_tree(freeze(source), blobs), str(target), blobs)
    assert sorted(os.listdir(target)) == sorted(set(os.listdir(source)) - {"pipe"})
    assert (target / "large").read_bytes() == (source / "large").read_bytes()
    assert freeze(target) == freeze(source)


def test_a_damaged_blob_is_noticed_and_writing_it_again_mends_it(tmp_path):
    digest = BlobStore.at(tmp_path).write(b"whole")
    (tmp_path / digest[:2] / digest[2:]).write_bytes(b"")
    blobs = BlobStore.at(tmp_path)
    with pytest.raises(ProveoutError, match="damaged"):
        blobs.read(digest)
    assert blobs.read(blobs.write(b"whole")) == b"whole"
