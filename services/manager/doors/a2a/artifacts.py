"""A build's files as artifacts."""

from urllib.parse import quote

from a2a.types import Artifact, Part

from services.manager.builds.repository.revision import Revision, media_type

# Past either, a file is given by its address.
INLINE_FILES = 100
INLINE_BYTES = 4 * 2**20


async def artifacts_of(revision: Revision, address: str, *, only_changed: bool) -> list[Artifact]:
    """What the build wrote comes first. `address` is where the manager serves these files."""
    artifacts, room = list[Artifact](), INLINE_BYTES
    files = [file for file in revision.listing() if file.change or not only_changed]
    for file in sorted(files, key=lambda file: file.change is None):
        part = Part(filename=file.path, media_type=media_type(file.path))
        if file.size <= room and len(artifacts) < INLINE_FILES:
            room -= file.size
            content = await revision.read(file.path)
            try:
                part.text = content.decode()
            except UnicodeDecodeError:
                part.raw = content
        else:
            part.url = f"{address}/{quote(file.path)}"
        change = {"change": file.change or "unchanged"}
        artifacts.append(Artifact(artifact_id=file.path, name=file.path, parts=[part], metadata=change))
    return artifacts
