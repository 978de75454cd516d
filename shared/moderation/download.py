"""Fetching the encoder. It runs as a process of its own, which can be stopped and leaves no memory behind."""

import sys

from huggingface_hub import hf_hub_download

if __name__ == "__main__":
    repository, revision, folder, *names = sys.argv[1:]
    for name in names:
        hf_hub_download(repository, name, revision=revision, local_dir=folder)
