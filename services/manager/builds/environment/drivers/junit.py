"""Finding JUnit 5: the user's own, the system's, or a download that is checked before it is kept."""

import hashlib
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import httpx

from shared.errors import InvalidInput, Unavailable
from shared.settings import Settings

VERSION = "1.10.2"
JAR = f"junit-platform-console-standalone-{VERSION}.jar"
ADDRESS = f"org/junit/platform/junit-platform-console-standalone/{VERSION}/{JAR}"
SHA256 = "a1de557821293ce903c213c694165fff532cf92081bac4238b9e05b35f04f43f"
MOST_BYTES = 16 * 1024 * 1024

DEBIAN = Path("/usr/share/java")
DEBIAN_JARS = (
    *("junit-jupiter-api", "junit-jupiter-engine", "junit-jupiter-params", "junit-platform-commons"),
    *("junit-platform-engine", "junit-platform-launcher", "opentest4j", "apiguardian-api"),
    *("univocity-parsers", "junit-platform-console", "junit-platform-reporting", "picocli"),
)
REMEDY = (
    "Install it (apt install junit5), set HOMECREW_JUNIT to a junit-platform-console-standalone jar, "
    "or set HOMECREW_MAVEN_URL to a Maven repository to download it from."
)


async def junit_jars(settings: Settings) -> list[Path]:
    if own := settings.junit:
        jars = sorted(own.glob("*.jar")) if own.is_dir() else [own]
        if not jars or not all(jar.is_file() for jar in jars):
            raise InvalidInput(f"HOMECREW_JUNIT: there is no jar at {own}. Name a jar, or a folder of jars.")
        return [jar.resolve() for jar in jars]
    jars = [(DEBIAN / f"{name}.jar").resolve() for name in DEBIAN_JARS]
    if all(jar.is_file() for jar in jars):
        return jars
    kept = settings.cache_dir / "junit" / JAR
    if not (kept.is_file() and _is_genuine(kept.read_bytes())):
        repository = settings.maven_url or maven_mirror(Path.home() / ".m2" / "settings.xml")
        if not repository:
            raise Unavailable(f"JUnit 5 is missing. {REMEDY}")
        await _download(f"{repository.rstrip('/')}/{ADDRESS}", kept)
    return [kept.resolve()]


def maven_mirror(path: Path) -> str | None:
    """The mirror that the user's own Maven gets public releases from."""
    try:
        mirrors = ElementTree.parse(path).iterfind("{*}mirrors/{*}mirror")
    except FileNotFoundError:
        return None
    except (OSError, ElementTree.ParseError) as error:
        raise InvalidInput(f"Cannot read {path}: {error}. Mend it, or set HOMECREW_MAVEN_URL.") from error
    for mirror in mirrors:
        covers = {name.strip() for name in mirror.findtext("{*}mirrorOf", "").split(",")}
        if covers & {"central", "*", "external:*"} and "!central" not in covers:
            return mirror.findtext("{*}url", "").strip()
    return None


def _is_genuine(content: bytes | bytearray) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256


async def _download(url: str, target: Path) -> None:
    # The address may hold a password, so no error repeats it.
    failed = "JUnit 5 could not be downloaded from your Maven repository"
    content = bytearray()
    try:
        async with (
            httpx.AsyncClient(follow_redirects=True, timeout=30) as http,
            http.stream("GET", url) as got,
        ):
            if not got.is_success:
                raise Unavailable(f"{failed}: it answered {got.status_code}. {REMEDY}")
            async for chunk in got.aiter_bytes():
                content += chunk
                if len(content) > MOST_BYTES:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Unavailable(f"{failed}: {type(error).__name__}. {REMEDY}") from error
    if not _is_genuine(content):
        raise Unavailable(f"{failed}: the file has the wrong checksum, and was not kept. {REMEDY}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as partial:
            partial.write(content)
        Path(partial.name).replace(target)
    except OSError as error:
        raise Unavailable(f"Cannot write {target}: {error.strerror}. Set HOMECREW_CACHE.") from error
