import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from services.manager.builds.environment.drivers import junit
from shared.errors import InvalidInput, Unavailable
from shared.settings import Settings

JAR = b"the bytes of a release"


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(junit, "DEBIAN", tmp_path / "absent")
    monkeypatch.setattr(junit, "SHA256", hashlib.sha256(JAR).hexdigest())
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def repository():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked += 1
            self.send_response(200 if self.path == f"/maven/{junit.ADDRESS}" else 404)
            self.end_headers()
            self.wfile.write(server.jar)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.jar, server.url = 0, JAR, f"http://127.0.0.1:{server.server_port}/maven/"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


async def test_the_jar_is_downloaded_once_and_again_if_damaged(repository, tmp_path):
    settings = Settings(cache_dir=tmp_path, maven_url=repository.url)
    [jar] = await junit.junit_jars(settings)
    assert await junit.junit_jars(settings) == [jar]
    assert (repository.asked, jar.read_bytes()) == (1, JAR)
    jar.write_bytes(b"cut")
    await junit.junit_jars(settings)
    assert (repository.asked, jar.read_bytes()) == (2, JAR)


async def test_a_jar_with_the_wrong_checksum_is_not_kept(repository, tmp_path):
    repository.jar = b"something else"
    with pytest.raises(Unavailable, match="wrong checksum"):
        await junit.junit_jars(Settings(cache_dir=tmp_path, maven_url=repository.url))
    assert not any(tmp_path.iterdir())


async def test_a_failed_download_does_not_repeat_the_password(repository, tmp_path):
    url = repository.url.replace("//", "//me:hunter2@") + "wrong"
    with pytest.raises(Unavailable, match="answered 404") as raised:
        await junit.junit_jars(Settings(cache_dir=tmp_path, maven_url=url))
    assert "hunter2" not in str(raised.value)


async def test_an_address_without_a_scheme_is_an_error(tmp_path):
    with pytest.raises(Unavailable, match="HOMECREW_MAVEN_URL"):
        await junit.junit_jars(Settings(cache_dir=tmp_path, maven_url="nonsense"))


async def test_the_users_maven_mirror_is_used(repository, tmp_path):
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2" / "settings.xml").write_text(
        '<settings xmlns="urn:maven"><mirrors><mirror><mirrorOf>*,!central</mirrorOf><url>no</url></mirror>'
        f"<mirror><mirrorOf>central</mirrorOf><url> {repository.url} </url></mirror></mirrors></settings>"
    )
    [jar] = await junit.junit_jars(Settings(cache_dir=tmp_path))
    assert jar.read_bytes() == JAR


async def test_with_nowhere_to_get_it_every_remedy_is_named(tmp_path):
    with pytest.raises(Unavailable, match=r"apt install junit5.*HOMECREW_JUNIT.*HOMECREW_MAVEN_URL"):
        await junit.junit_jars(Settings(cache_dir=tmp_path))


async def test_the_users_own_jars_come_first(repository, tmp_path):
    settings = Settings(junit=tmp_path, maven_url=repository.url)
    with pytest.raises(InvalidInput, match="there is no jar"):
        await junit.junit_jars(settings)
    (tmp_path / "mine.jar").touch()
    assert await junit.junit_jars(settings) == [tmp_path / "mine.jar"]
    assert repository.asked == 0
