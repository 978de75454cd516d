import unicodedata
from dataclasses import replace

import pytest

from services.manager.builds.edits import Refused
from services.manager.builds.edits.paths import resolve
from services.manager.builds.repository.git import Entry


@pytest.fixture
async def tree(project):
    tree = await project(dict.fromkeys(["a/utils.py", "c/utils.py", "src/app.py", "größe.py"], ""))
    others = {"link": Entry("120000", "0"), "vendor/lib": Entry("160000", "0")}
    return replace(tree, base="with links", entries={**tree.entries, **others})


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("b/utils.py", "b/utils.py"),
        ("utils.py", "c/utils.py"),
        ("**app.py**", "src/app.py"),
        ("path/to/app.py", "src/app.py"),
        ("src\\app.py", "src/app.py"),
        ("./app.py", "app.py"),
        (unicodedata.normalize("NFD", "größe.py"), "größe.py"),
    ],
)
def test_a_name_is_cleaned_but_never_moved_to_another_folder(tree, name, path):
    assert resolve(name, tree, "c/utils.py") == path


@pytest.mark.parametrize(
    "name",
    [
        *("", "utils.py", "../app.py", "/etc/app.py", "C:\\a.py", "~/a.py", "a/../../b", "a\0", "x" * 300),
        *(".git/config", "a/.GIT/x", ".homecrew/x", "link", "link/a.py", "vendor/lib/a.py"),
        *("SRC/b.py", "src/App.py", "src", "src/app.py/b.py"),
    ],
)
def test_an_unclear_or_unsafe_name_is_refused(tree, name):
    with pytest.raises(Refused):
        resolve(name, tree)


async def test_new_files_of_one_reply_may_not_clash(changed):
    with pytest.raises(Refused, match="clashes"):
        await changed({}, "a.py\n```\nx = 1\n```\nA.py\n```\nx = 2\n```")
