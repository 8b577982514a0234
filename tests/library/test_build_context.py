"""What of a Dockerfile's folder reaches the engine."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proveout.definitions.build_context import Ignored


@pytest.mark.parametrize(
    ("text", "ignored", "kept"),
    [
        ("*.log", "a.log", "d/a.log"),
        ("c.txt/", "c.txt", "c.txt2"),
        ("**.pem", "q/r.pem", "q/r.pe"),
        ("**/cache", "cache/a", "d/caches"),
        ("./d/../e.txt\r\n/f//g\r\n", "f/g", "d/e.txt"),
        ("# a\n[a-c]?", "b1", "# a"),
        ("*\n!src\nsrc/*.key", "src/a.key", "src/a.py"),
    ],
)
def test_patterns_mean_what_they_mean_to_docker(text, ignored, kept):
    assert [Ignored(text).covers(path, is_folder=False) for path in (ignored, kept)] == [True, False]


@given(st.lists(st.text("ab+($", min_size=1, max_size=3), min_size=2, max_size=4))
def test_a_folder_goes_whole_unless_an_exception_names_something_in_it(parts):
    top, path = parts[0], "/".join(parts)
    assert Ignored(top).covers(top, is_folder=True) and Ignored(top).covers(path, is_folder=False)
    excepted = Ignored(f"{top}\n!{path}")
    assert not excepted.covers(top, is_folder=True) and not excepted.covers(path, is_folder=False)


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        ("COPY . /c", True),
        ("copy --chown=1 ./ .", True),
        ('ADD [".", "/c"]', True),
        ("COPY \\\r\n *.py /c/", True),
        ("COPY a.txt .", False),
        ('COPY ["a.txt", "."]', False),
        ("COPY --from=build . /c", False),
    ],
)
def test_a_dockerfile_beside_a_solution_copies_only_by_name(project, tmp_path, line, is_refused):
    files = {"Dockerfile": f"FROM a\n{line}\n", "solve.sh": "python3 @scenario/answer.py", "answer.py": ""}
    scenario = project.scenario(files=files, dockerfile=".", solution="solve.sh")
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    said = project.cli("run", scenario, "-p", "nop", env=no_engine, expect=2 if is_refused else 3).stderr
    assert ("copy them by name" in said) == is_refused
