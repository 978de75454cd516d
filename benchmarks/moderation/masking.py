"""The secret masker beside two scanners: python -m benchmarks.moderation.masking FOLDER_OF_CODE..."""

import argparse
import random
import re
import string
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from detect_secrets.core.scan import scan_file
from detect_secrets.settings import default_settings
from kingfisher_sdk import Scanner

from shared.moderation.secrets import MASK, mask

_LETTERS = string.ascii_letters + string.digits
ALPHABETS = {
    "a": _LETTERS,
    "u": _LETTERS + "-_",
    "b": _LETTERS + "+/",
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + "234567",
    "d": string.digits,
}
# `{a36}` is 36 characters of the alphabet `a`. The keys are made up, so their checksums are wrong.
PREFIXED = (
    *(
        "ghp_{a36}",
        "github_pat_{a22}_{a59}",
        "glpat-{u20}",
        "AKIA{U16}",
        "AIza{u35}",
        "hf_{a34}",
        "npm_{a36}",
    ),
    *("sk-proj-{u74}T3BlbkFJ{u74}", "sk-ant-api03-{u93}AA", "sk_live_{a24}", "xoxb-{d12}-{d13}-{a24}"),
    *("SG.{u22}.{u43}", "shpat_{h32}", "dop_v1_{h64}", "lin_api_{a40}", "PMAK-{h24}-{h34}", "hvs.{u95}"),
    *("dapi{h32}", "SK{h32}", "{d10}:AA{u33}", "NRAK-{U27}", "pul-{h40}", "key-{h32}", "{h32}-us12"),
)
UNMARKED = ("{h32}", "{h40}", "{h64}", "{a20}", "{a32}", "{b40}", "{u43}", "{l32}", "{U32}")
NAMED = (
    'api_key = "{}"',
    "CLIENT_SECRET={}",
    '{{"token": "{}"}}',
    "Authorization: Bearer {}",
    "password: {}",
)
SUFFIXES = {".py", ".js", ".mjs", ".cjs", ".ts", ".json", ".yaml", ".yml", ".toml"}
_LONG_NAME = re.compile(r"(?<=[ (])[A-Za-z_][\w.]{19,59}(?=[(,)])", re.ASCII)
# The scanners are slow, so they get this share of the files.
SHARE = 40

type Finder = Callable[[str], int]


def made_up(formats: tuple[str, ...], frames: tuple[str, ...]) -> list[str]:
    dice = random.Random(0)

    def filled(slot: re.Match[str]) -> str:
        return "".join(dice.choices(ALPHABETS[slot[1]], k=int(slot[2])))

    return [
        frame.format(re.sub(r"\{(\w)(\d+)\}", filled, one))
        for one in formats
        for frame in frames
        for _ in range(10)
    ]


def sources(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*")):
        if (
            path.suffix in SUFFIXES
            and path.is_file()
            and "site-packages" not in path.relative_to(folder).parts
        ):
            yield path.read_text("utf-8", "replace")


def detect_secrets(text: str) -> int:
    # Its call for a string turns the entropy limits off.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        return len(set(scan_file(file.name)))


def finders() -> dict[str, Finder]:
    # It only scans. Checking a key with its issuer is another class, which is never made.
    kingfisher = Scanner()
    return {
        "Homecrew": lambda text: mask(text).count(MASK) - text.count(MASK),
        "Kingfisher": lambda text: sum(finding.visible for finding in kingfisher.scan(text)),
        "detect-secrets": detect_secrets,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    code = {str(folder): list(sources(folder)) for folder in parser.parse_args().folders}
    files = [text for texts in code.values() for text in texts]
    names = random.Random(0).sample(
        sorted({name for text in files for name in _LONG_NAME.findall(text)}), 5000
    )
    lines = {
        "keys with a prefix, in a sentence": made_up(PREFIXED, ("Use {} for now.",)),
        "keys with a prefix, after a name": made_up(PREFIXED, NAMED),
        "keys without one, after a name": made_up(UNMARKED, NAMED),
        "long names from the code, as `token = NAME`": [f"token = {name}" for name in names],
    }
    sample = [text[:20_000] for text in files[::SHARE]]
    with default_settings():
        for finder, find in (found := finders()).items():
            for kind, texts in lines.items():
                print(f"{finder}, {kind}: {sum(find(text) > 0 for text in texts)} of {len(texts)}")
            started = time.process_time()
            count, size = sum(map(find, sample)), sum(map(len, sample)) / 1e6
            print(
                f"{finder}, {size:.1f} MB of the code: {count} in {time.process_time() - started:.1f} s",
                flush=True,
            )
    for folder, texts in code.items():
        print(
            f"Homecrew, {folder}, {sum(map(len, texts)) / 1e6:.0f} MB: {sum(map(found['Homecrew'], texts))}"
        )


if __name__ == "__main__":
    main()
