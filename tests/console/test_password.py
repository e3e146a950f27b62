import pytest
from werkzeug.security import generate_password_hash

from beltsort.errors import UserError
from beltsort_tools.console import password
from beltsort_tools.console.guard import Reach

RIGHT = "bales of pâper"


@pytest.fixture
def client(box, browser_of, monkeypatch):
    monkeypatch.setattr(
        password, "generate_password_hash", lambda text: generate_password_hash(text, "pbkdf2:sha256:1")
    )
    monkeypatch.setattr(password, "HASH_REST_S", 0)
    password.set_password(box, RIGHT)
    return browser_of(box, Reach(is_open=True))


def sign_in(client, typed, address="192.0.2.1"):
    return client.post("/sign-in", data={"password": typed}, environ_base={"REMOTE_ADDR": address})


def test_everything_needs_the_password(client, sorter, routes):
    for address in set(routes(client, "GET")) - {"/sign-in"}:
        assert client.get(address).location == "/sign-in", address
    for address in routes(client, "POST"):
        assert client.post(address).status_code == 401, address
    assert sorter.calls == []
    assert "HttpOnly" in sign_in(client, RIGHT).headers["Set-Cookie"]
    assert client.get("/camera.jpg").status_code == 200
    client.post("/sign-out")
    assert client.get("/camera.jpg").status_code == 302


def test_guessing_is_slowed_for_the_guesser_alone(client, monkeypatch):
    monkeypatch.setattr(password, "FIRST_WAIT_S", 300)
    assert [sign_in(client, "guess").status_code for _ in range(4)] == [401, 401, 401, 429]
    assert "Too many wrong passwords" in sign_in(client, RIGHT).text
    assert sign_in(client, RIGHT, "192.0.2.2").status_code == 303


def test_a_sign_in_outlives_a_restart_but_not_a_new_password(client, box, browser_of):
    sign_in(client, RIGHT)
    restarted = browser_of(box, Reach(is_open=True))
    restarted.set_cookie("beltsort", client.get_cookie("beltsort").value)
    assert restarted.get("/").status_code == 200
    password.set_password(box, "another one")
    assert restarted.get("/").status_code == 302


@pytest.mark.parametrize("content", [None, "{", '{"format": 1, "password_hash": "", "cookie_key": ""}'])
def test_a_lost_password_file_lets_nobody_in(client, box, browser_of, content):
    sign_in(client, RIGHT)
    path = box.root / password.FILE_NAME
    path.unlink() if content is None else path.write_text(content)
    assert client.get("/").status_code == 302
    assert sign_in(client, RIGHT).status_code == 400
    with pytest.raises(UserError, match=r"password|damaged"):
        browser_of(box, Reach(is_open=True))


def test_only_a_salted_hash_is_stored(box):
    with pytest.raises(UserError, match="8 to 200"):
        password.set_password(box, "short")
    password.set_password(box, "plain words")
    path = box.root / password.FILE_NAME
    assert "plain words" not in path.read_text()
    assert password.read_secrets(box).password_hash.startswith("scrypt:32768")
    assert path.stat().st_mode & 0o007 == 0
